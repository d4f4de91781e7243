# SPDX-License-Identifier: GPL-2.0-or-later
"""Pipelines that leak a frame in each iteration, on real drivers, and for CUDA on a stand-in library."""

import glob

import pytest

from support.heap_logs import heap_log, heap_of, live_sizes, total
from support.paths import line_of

FRAME = 4 << 20
LEAKED = 10 * FRAME


def assert_names_the_leak(run, name, source):
    assert f"{LEAKED:,} bytes in 10 blocks are never released" in run.stderr
    record = heap_log(run, name).record(LEAKED)
    frame = next(frame for frame in record.stack if frame.file and source.endswith(frame.file))
    assert (frame.function, frame.line) == ("process_frame", line_of(source, "the leaked frame"))
    heap = heap_of(run, name)
    assert heap["kind"] == "handles"
    assert total(heap, "definite") == total(heap, "live") == heap["timeline"][-1]["live"]
    assert "Warning: heap" not in run.stderr
    assert "left out" not in run.stderr


def test_opencl_on_pocl(build, valgrind, tmp_path):
    source = "watch/opencl_frames.c"
    env = {"POCL_CACHE_DIR": str(tmp_path), "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}
    run = valgrind.memlab(build(source, "-lOpenCL"), "--track=opencl", env=env)
    assert_names_the_leak(run, "opencl", source)
    drivers_sizes = sorted(map(int, run.stdout.split()))
    assert len(drivers_sizes) == 6
    assert live_sizes(heap_of(run, "opencl")) == [0, *drivers_sizes, LEAKED]
    assert total(heap_of(run, "opencl"), "peak") == LEAKED + FRAME // 2


def test_vulkan_on_lavapipe_through_the_loader_and_past_it(build, valgrind):
    source = "watch/vulkan_frames.c"
    env = {"VK_ICD_FILENAMES": ":".join(glob.glob("/usr/share/vulkan/icd.d/lvp_icd*.json"))}
    run = valgrind.memlab(build(source, "-lvulkan"), "--track=vulkan", env=env)
    assert_names_the_leak(run, "vulkan", source)
    assert heap_log(run, "vulkan").usage == (20, 10, LEAKED + LEAKED // 2)


def test_opengl_es_on_mesa(build, valgrind):
    source = "watch/gl_frames.c"
    env = {"LIBGL_ALWAYS_SOFTWARE": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
    run = valgrind.memlab(build(source, "-lEGL", "-lGLESv2"), "--track=gl", env=env)
    assert_names_the_leak(run, "gl", source)
    expected = {
        "a buffer that got new storage": 3001,
        "a buffer that an unrelated context could not delete": 5001,
        "a renderbuffer with 4 samples": 4 * 50 * 10 * 4,
        "a texture of packed pixels": 16 * 4 * 2,
        "its mipmaps": (8 * 2 + 4 * 1 + 2 * 1 + 1 * 1) * 2,
        "a cube map with 2 levels": 6 * (8 * 8 + 4 * 4) * 8,
        "a volume with 2 levels": 10**3 + 5**3,
        "an array": 10 * 10 * 3 * 8,
        "compressed tiles": 5 * 5 * 8,
        "the frames": LEAKED,
    }
    assert live_sizes(heap_of(run, "gl")) == sorted(expected.values())


@pytest.fixture(scope="module")
def cuda_program(build):
    library = build("watch/cuda_stand_in.c", "-shared", "-fPIC", name="libcudart.so")
    return build("watch/cuda_frames.c", library)


def test_cuda_on_a_stand_in(cuda_program, valgrind):
    run = valgrind.memlab(cuda_program, "--track=cuda")
    assert_names_the_leak(run, "cuda", "watch/cuda_frames.c")
    linear = [101, 102, 103, 201, 202, 203, 204, 205, 206]
    pitched = [512 * 3, 512 * 7, 1024 * 3 * 5]
    arrays = [50 * 6, 10 * 11 * 2 * 6, 10 * 9 * 8, 7 * 5 * 3 * 8]
    assert live_sizes(heap_of(run, "cuda")) == sorted([*linear, *pitched, *arrays, LEAKED])
    assert live_sizes(heap_of(run, "cuda-host")) == [301, 302, 303, 304]


def test_each_kind_of_cuda_memory_can_be_freed(cuda_program, valgrind):
    run = valgrind.memlab(cuda_program, "--track=cuda", args=["free"])
    assert live_sizes(heap_of(run, "cuda")) == [LEAKED]
    assert live_sizes(heap_of(run, "cuda-host")) == []
    assert "unknown_frees" not in heap_of(run, "cuda")
    assert "no leaks are possible" not in run.stderr


def test_an_api_that_the_program_never_loads_is_named(cuda_program, valgrind):
    run = valgrind.memlab(cuda_program, "--track=opencl,vulkan", "--track=gl")
    for name in ("opencl", "vulkan", "gl"):
        assert f"heap {name}: the program loaded none of its allocating functions" in run.stderr
    assert "no function has this name" not in run.stderr
