# SPDX-License-Identifier: GPL-2.0-or-later
"""Libraries that have one part of the native recorder, and programs that put it to the test."""

from support.paths import BUILD, ROOT

FLAGS = ("-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", "-fPIC", "-fasynchronous-unwind-tables")
HALTING_SCENES = (
    *("crowd", "lock_holder", "registers", "quick_calls", "signals", "cancellation", "ids_and_children"),
    *("first_thread_gone", "companion_dies"),
)


def _library(build, source, patterns, built):
    sources = [path for pattern in patterns for path in sorted((ROOT / "memlab/native").glob(pattern))]
    objects = [built / "hosted" / path.relative_to(ROOT).with_suffix(".o") for path in sources]
    flags = ("-O2", "-shared", "-fvisibility=hidden", "-ftls-model=initial-exec", "-Wl,-z,now,-z,defs")
    return build(source, *FLAGS, *flags, *objects, built / "hosted/libmemlab-image.a", name="part.so")


def stack_checker(build, built=BUILD):
    return _library(build, "stacks/against_libgcc.c", ["stacks/*.c"], built)


def halter(build, built=BUILD):
    return _library(
        build, "halting/halter.c", ["threads/*.c", "stacks/*.c", "halting/*.c", "hooks/waits.c"], built
    )


def hard_stacks(build, *flags, built=BUILD, compiler=None):
    """The program and its arguments."""
    source = "stacks/hard_stacks.c"
    plugins = [
        build(source, *FLAGS, "-O2", "-shared", f"-DPLUGIN={size}", name="plugin.so") for size in (24, 72)
    ]
    return [
        build(source, *FLAGS, *flags, stack_checker(build, built), "-Wl,-z,lazy", compiler=compiler),
        *plugins,
    ]


def hard_halts(build, built=BUILD):
    return build("halting/hard_halts.c", *FLAGS, "-O2", "-fexceptions", halter(build, built))


def counts_in(stderr):
    """Both libraries end with a line such as "halts 3 failures 0"."""
    words = stderr.splitlines()[-1].split()
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))
