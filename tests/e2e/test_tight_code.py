# SPDX-License-Identifier: GPL-2.0-or-later
"""The shortened amd64 code computes what VEX's own does, and faults at the same addresses."""

import random
import re

import pytest

N_ROOMS = 400
REGISTERS = [(f"%r{n}b", f"%r{n}w", f"%r{n}d", f"%r{n}") for n in (8, 9, 10, 11)]
CONDITIONS = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"]


def flag_instruction(rng):
    size = rng.randrange(4)
    source, target = (rng.choice(REGISTERS)[size] for _ in range(2))
    binary = rng.choice(["add", "sub", "adc", "sbb", "and", "or", "xor", "cmp", "test"])
    shift = rng.choice(["shl", "shr", "sar", "rol", "ror", "rcl", "rcr"])
    return rng.choice(
        [
            f"{binary} {source}, {target}",
            f"{binary} ${rng.choice([0, 1, 127])}, {target}",
            f"{shift} ${rng.randrange(8)}, {target}",
            f"{shift} %cl, {target}",
            f"{rng.choice(['inc', 'dec', 'neg'])} {target}",
            f"test {source}, {target}; {rng.choice(['adc $1,', 'sbb $0,', 'inc', 'dec'])} {target}",
            rng.choice(["clc", "stc", "cmc", "imul %r8, %r9"]),
        ]
    )


def room(rng):
    """Mixes the flags that it was entered with into the digest, sets new ones, and leaves by some jump."""

    def somewhere():
        return f"room{rng.randrange(N_ROOMS)}"

    yield from [flag_instruction(rng) for _ in range(rng.randrange(2))]
    yield "pushfq; pop %rcx; and $0x8d5, %ecx; xor %rcx, %rax; imul $1000003, %rax, %rax; rol $9, %rax"
    yield f"add %rax, {rng.choice(REGISTERS)[3]}; mov %eax, %ecx; dec %rsi; jz done"
    yield from [flag_instruction(rng) for _ in range(rng.randrange(1, 4))]
    yield from [f"j{rng.choice(CONDITIONS)} {somewhere()}" for _ in range(rng.randrange(1, 3))]
    choice = f"lea {somewhere()}(%rip), %rdx; lea {somewhere()}(%rip), %rdi; cmovs %rdi, %rdx"
    yield rng.choice(["", f"jmp {somewhere()}", f"{choice}; jmp *%rdx", f"{choice}; push %rdx; ret"])


def maze(seed):
    rng = random.Random(seed)
    lines = [".globl maze_start, maze_end", "maze_start: mov %rdi, %rax; mov %rdi, %rcx"]
    lines += [f"imul ${n * 77}, %rdi, %r{n}" for n in (8, 9, 10, 11)] + ["xor %edx, %edx"]
    for number in range(N_ROOMS):
        lines += [f"room{number}:", *room(rng)]
    lines += ["jmp room0", "done: ret", "maze_end:", '.section .note.GNU-stack,"",@progbits', ""]
    return "\n".join(lines)


@pytest.fixture(scope="module")
def program(build, tmp_path_factory):
    source = tmp_path_factory.mktemp("maze") / "maze.s"
    source.write_text(maze(seed=1))
    return build("e2e/maze_runner.c", source)


@pytest.fixture(scope="module")
def digest(valgrind, program):
    """Undefined flags differ between a CPU and VEX, so the reference is Valgrind with no tool."""
    return valgrind.run("none", program).stdout.split()[1]


def digests(run):
    return {tuple(line.split()) for line in run.stdout.splitlines()}


@pytest.mark.parametrize("option", ["--tight-code=yes", "--call-graph=yes", "--profile-flags=00000000"])
def test_a_maze_of_jumps_gives_the_same_result(valgrind, program, digest, option):
    run = valgrind.memlab(program, option, "--smc-check=none")

    ways = ("plain", "discarded", "high", "interrupted")
    assert digests(run) == {(way, digest) for way in ways} | {("patched", "45")}


def test_indirect_jumps_bypass_the_dispatcher(valgrind, program):
    """This fails if a Valgrind's code is no longer recognised, which would otherwise only cost time."""

    def dispatched(option):
        log = valgrind.memlab(program, option, "--stats=yes").stderr
        return int(re.search(r"([\d,]+) indir transfers", log)[1].replace(",", ""))

    assert dispatched("--tight-code=yes") * 5 < dispatched("--tight-code=no")


@pytest.mark.parametrize("checked_code", ["all-non-file", "all"])
def test_a_fault_shows_its_own_address_after_every_kind_of_jump(valgrind, build, checked_code):
    def wrong_cases(run):
        counts = dict(line.split() for line in run.stdout.splitlines())
        assert len(counts) == 13
        return {case for case, count in counts.items() if count != "0"}

    program = build("e2e/fault_addresses.c")
    # Valgrind goes on running a translation whose file it does not check.
    unnoticed = set() if checked_code == "all" else {"in_vanished_code"}

    assert wrong_cases(valgrind.native(program)) == set()
    assert wrong_cases(valgrind.memlab(program, f"--smc-check={checked_code}")) == unnoticed
