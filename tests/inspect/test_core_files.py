# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab inspect CORE PROGRAM` on the cores of the kernel, of gcore and of an arm64 program."""

import json
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support.inspecting import (
    CART,
    LOST,
    NT_FILE,
    PROGRAM_HEADER,
    SESSION,
    Shop,
    elf_note,
    inspect,
    retained_by,
    run_inspector,
    run_memlab,
    total,
)

NT_ARM_TLS = 0x401


def allow_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def crash(shop):
    shop.finish("abort\n")


def is_right(profile):
    return (retained_by(profile, "shop"), total(profile, "definite")) == (3000 * (CART + SESSION), 7 * LOST)


@pytest.fixture(scope="module")
def program(build):
    return build("inspect/shop.cpp")


@pytest.fixture(scope="module")
def cores(program, tmp_path_factory):
    """The program that wrote them is gone, as on another machine."""
    folder = tmp_path_factory.mktemp("cores")
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    assert pattern.startswith("core"), "this test needs 'sysctl kernel.core_pattern=core'"
    with Shop(shutil.copy(program, folder / "deployed"), folder, preexec_fn=allow_cores) as shop:
        shop.tell("open 3000")
        shop.tell("lose 7")
        subprocess.run(["gcore", "-o", "dump", str(shop.pid)], cwd=folder, check=True, capture_output=True)
        crash(shop)
    (folder / "deployed").unlink()
    return {"gcore": folder / f"dump.{shop.pid}", "kernel": next(folder.glob("core*"))}


@pytest.mark.parametrize(("writer", "ending"), [("gcore", "checkpoint"), ("kernel", "signal")])
def test_a_core_gives_the_answers_of_the_process(cores, program, tmp_path, writer, ending):
    run = run_memlab(tmp_path, "inspect", cores[writer], program, "-o", "profile")
    profile = json.loads((tmp_path / "profile").read_text())
    assert is_right(profile) and profile["ending"]["kind"] == ending
    assert "shop.sessions" in run.stdout and "Session" in run.stdout and not run.stderr


def test_a_truncated_core_says_what_is_missing_and_calls_nothing_lost(cores, program, tmp_path):
    whole = cores["kernel"].read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-200_000])
    run = run_inspector("core", tmp_path / "cut", f"--program={program}")
    assert run.status == 0 and "is cut short" in run.stderr
    profile = json.loads(run.stdout)
    assert retained_by(profile, "shop") == 3000 * (CART + SESSION)
    assert profile["unreadable"] > 0 and total(profile, "definite") == 0

    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    run = run_inspector("core", tmp_path / "cut", f"--program={program}")
    assert run.status in (0, 2) and "is cut short" in run.stderr


def test_refusals_name_the_cause(cores, program, build, tmp_path):
    core = cores["kernel"]
    subprocess.run(["zstd", "-q", core, "-o", tmp_path / "core.zst"], check=True)
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(cores["gcore"].read_bytes()[:100_000])
    for words, cause in [
        ([core], "deployed is missing; name the program"),
        ([core, f"--program={build('inspect/one_thread.c')}"], "is not the build that wrote"),
        ([program], "is a program; name the core file first"),
        ([tmp_path / "core.zst"], "is compressed; unpack it with 'zstd -d'"),
        ([tmp_path / "empty"], "too short to be a core file"),
        ([tmp_path / "cut"], "has lost the notes"),
        ([tmp_path / "absent"], "No such file"),
        ([core, f"--program={program}", f"--sysroot={tmp_path}"], "libc.so.6 is missing"),
    ]:
        run = run_inspector("core", *words)
        assert run.status == 2 and cause in run.stderr


def add_the_kernels_notes(core, maps, thread_pointer):
    rows = [line.split(None, 5) for line in maps.splitlines() if " /" in line]
    numbers = [int(text, 16) for row in rows for text in (*row[0].split("-"), row[2])]
    files = struct.pack(f"<{2 + len(numbers)}Q", len(rows), 1, *numbers)
    files += b"".join(row[5].encode() + b"\0" for row in rows)
    data = bytearray(core.read_bytes())
    (place,) = struct.unpack_from("<Q", data, 32)
    kind, flags, offset, _, _, size, _, _ = PROGRAM_HEADER.unpack_from(data, place)
    notes = data[offset : offset + size] + elf_note(b"CORE\0", NT_FILE, files)
    notes += elf_note(b"LINUX\0", NT_ARM_TLS, struct.pack("<Q", thread_pointer))
    PROGRAM_HEADER.pack_into(data, place, kind, flags, len(data), 0, 0, len(notes), 0, 4)
    core.write_bytes(data + notes)


def test_an_arm64_core_opens_on_any_machine(build, tmp_path):
    program = build("inspect/shop.cpp", compiler="aarch64-linux-gnu-g++")
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    with Shop(program, tmp_path, qemu, preexec_fn=allow_cores) as shop:
        shop.tell("open 3000")
        shop.tell("lose 7")
        thread_pointer = shop.tell("describe")
        crash(shop)
    (core,) = tmp_path.glob("qemu_*.core")
    add_the_kernels_notes(core, (tmp_path / "maps").read_text(), thread_pointer)
    assert is_right(inspect("core", core))
