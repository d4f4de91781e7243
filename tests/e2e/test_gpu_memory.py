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


def stacks_under(run, name, function):
    frames = run.profile["frames"]
    return [
        stack
        for stack in heap_of(run, name)["stacks"]
        if any(frames[index].get("function") == function for index in stack["frames"])
    ]


def test_opencl_on_pocl(build, valgrind, tmp_path):
    source = "watch/opencl_frames.c"
    env = {"POCL_CACHE_DIR": str(tmp_path), "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}
    run = valgrind.memlab(build(source, "-lOpenCL"), "--track=opencl", env=env)
    assert_names_the_leak(run, "opencl", source)
    drivers_sizes = sorted(map(int, run.stdout.split()))
    assert len(drivers_sizes) == 13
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
    # Without drawing, Mesa still checks each call and keeps each image, but compiles no shaders for mipmaps.
    env = {"LIBGL_ALWAYS_SOFTWARE": "1", "MESA_SHADER_CACHE_DISABLE": "true", "GALLIUM_NOOP": "1"}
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
        "the indices of one vertex array": 6001,
        "those of another": 6002,
        "a buffer bound to an index": 6003,
        "one bound in part": 6004,
        "a plain renderbuffer": 33 * 21 * 2,
        "a copy of it": 7 * 3 * 3,
        "the copy's mipmaps": (3 + 1) * 3,
        "a texture with 4 samples": 4 * 13 * 11 * 2,
        "3 layers with 4 samples": 4 * 13 * 11 * 3,
        "5 layers with 4 samples": 4 * 13 * 11 * 5,
        "six faces": 6 * 6 * 6 * 4,
        "their mipmaps": 6 * (3 * 3 + 1) * 4,
        "a deep volume": 2 * 3 * 8 * 4,
        "the volume's mipmaps": (4 + 2 + 1) * 4,
        "a compressed image": 7 * 8,
        "2 compressed layers": 2 * 7 * 8,
        "3 compressed layers": 3 * 7 * 8,
        "tiles of 10 by 6": 5 * 7 * 16,
        "tiles in sRGB": 11 * 3 * 16,
        "signed 16-bit channels": 17 * 19 * 8,
        "an array with 2 levels": (14 * 14 + 7 * 7) * 3,
        "the frames": LEAKED,
    }
    random = stacks_under(run, "gl", "make_random_calls")
    others = [stack for stack in heap_of(run, "gl")["stacks"] if stack not in random]
    assert live_sizes({"stacks": others}) == sorted(expected.values())
    assert total({"stacks": random}, "live") == int(run.stdout) > 100_000


# The names under a default stream for each thread, and those that a program looks up.
PER_THREAD = "cudaMallocAsync cudaMallocFromPoolAsync cudaFreeAsync cuMemAllocAsync cuMemAllocFromPoolAsync"
PER_THREAD += " cuMemFreeAsync cudaGetDriverEntryPoint cudaGetDriverEntryPointByVersion"
VERSIONED = (
    "cuMemAlloc cuMemAllocPitch cuMemAllocHost cuMemFree cuArrayCreate cuArray3DCreate cuGetProcAddress"
)
OTHER_NAMES = [f"-D{name}={name}_ptsz" for name in PER_THREAD.split()]
OTHER_NAMES += [f"-D{name}_v2={name}" for name in VERSIONED.split()]


@pytest.fixture(scope="module", params=["usual", "other"])
def cuda_program(request, build):
    names = OTHER_NAMES if request.param == "other" else []
    library = build("watch/cuda_stand_in.c", "-shared", "-fPIC", *names, name=f"libcudart-{request.param}.so")
    return build("watch/cuda_frames.c", library, *names)


def test_cuda_on_a_stand_in(cuda_program, valgrind):
    run = valgrind.memlab(cuda_program, "--track=cuda")
    assert_names_the_leak(run, "cuda", "watch/cuda_frames.c")
    linear = [101, 102, 103, 201, 202, 203, 204, 205, 206]
    pitched = [512 * 3, 512 * 7, 1024 * 3 * 5]
    arrays = [50 * 6, 10 * 11 * 2 * 6, 10 * 9 * 4, 7 * 5 * 3 * 8]
    assert live_sizes(heap_of(run, "cuda")) == sorted([*linear, *pitched, *arrays, LEAKED])
    assert live_sizes(heap_of(run, "cuda-host")) == [301, 302, 303, 304, 305]


def test_each_kind_of_cuda_memory_can_be_freed(cuda_program, valgrind):
    run = valgrind.memlab(cuda_program, "--track=cuda", args=["free"])
    assert live_sizes(heap_of(run, "cuda")) == [LEAKED]
    assert live_sizes(heap_of(run, "cuda-host")) == []
    assert "unknown_frees" not in heap_of(run, "cuda")
    assert "no leaks are possible" not in run.stderr


def test_sizes_and_lifetimes_that_cudas_headers_describe(build, valgrind):
    library = build("watch/cuda_stand_in.c", "-shared", "-fPIC", name="libcudart-usual.so")
    run = valgrind.memlab(build("watch/cuda_lifetimes.c", library), "--track=cuda")
    expected = {
        "still_mapped": 2 << 20,
        "unmapped_together": 6 << 20,
        "mapped_twice_and_unmapped": 0,
        "retained_by_address": 8 << 20,
        "compressed": 256 * 256 * 8,
        "video": 64 * 32 * 3 // 2 + 64 * 32 * 3,
        "sparse": 0,
        "mipmapped_layers": (8 * 4 + 4 * 2 + 2 + 1) * 20 * 4,
        "mipmapped_volume": (4 * 4 + 2 + 1) * 16,
        "leaked_before_each_reset": 2000,
        "freed_after_shutdown": 0,
    }
    stacks = {function: stacks_under(run, "cuda", function) for function in expected}
    assert all(stacks.values())
    assert {function: total({"stacks": each}, "definite") for function, each in stacks.items()} == expected
    assert live_sizes(heap_of(run, "cuda-host")) == [1000]
    assert "unknown_frees" not in heap_of(run, "cuda")


def test_an_api_that_the_program_never_loads_is_named(cuda_program, valgrind):
    run = valgrind.memlab(cuda_program, "--track=opencl,vulkan", "--track=gl")
    for name in ("opencl", "vulkan", "gl"):
        assert f"heap {name}: the program loaded none of its allocating functions" in run.stderr
    assert "no function has this name" not in run.stderr
