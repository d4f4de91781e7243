# SPDX-License-Identifier: GPL-2.0-or-later
"""Dispatch to a subcommand, and the one place where errors become a line and an exit status."""

import argparse
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from memlab import installation
from memlab.commands import COMMANDS
from memlab.errors import EXIT_BAD_INPUT, EXIT_OK, PACKAGES, MemlabError, missing_package, suggestion
from memlab.reports.output import warn

_EXAMPLES = """\
  memlab run -- ./app input.txt
  memlab report memlab.out.1234
  memlab top 1234
  memlab html memlab.out.1234 -o profile.html
  memlab check memlab.out.1234 --max-leaked 0 --max-peak 200M
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MemlabError(f"{message} (see '{self.prog} --help')")


def command_parser(name: str) -> argparse.ArgumentParser:
    module = importlib.import_module(f"memlab.commands.{name}")
    parser = _Parser(
        prog=f"memlab {name}",
        description=module.__doc__,
        epilog="examples:\n" + module.EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def _overview() -> str:
    commands = "".join(f"  {name:<12}{summary}\n" for name, summary in COMMANDS.items())
    return (
        "usage: memlab COMMAND [options]\n\n"
        "Find leaks, growth, the peak and allocation churn in C and C++ programs.\n\n"
        f"commands:\n{commands}\nexamples:\n{_EXAMPLES}\n"
        "'memlab COMMAND --help' lists a command's options; 'memlab --version' prints the version.\n"
    )


def _dispatch(arguments: list[str]) -> int:
    if not arguments:
        sys.stderr.write(_overview())
        return EXIT_BAD_INPUT
    name, rest = arguments[0], arguments[1:]
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("-h", "--help", "help"):
        sys.stdout.write(_overview())
        return EXIT_OK
    if name == "--version":
        print(f"memlab {installation.current.version}")
        return EXIT_OK
    if name not in COMMANDS:
        hint = suggestion(name, COMMANDS) or f"; choose from {', '.join(COMMANDS)}"
        raise MemlabError(f"unknown command '{name}'{hint}")

    parser = command_parser(name)
    try:
        # A command with a syntax of its own sets the default `parse`.
        parse = parser.get_default("parse") or _Parser.parse_intermixed_args
        args = parse(parser, rest)
    except SystemExit:  # after --help
        return EXIT_OK
    status: int = args.run(args)
    return status


def _fail(message: str) -> int:
    warn(message)
    return EXIT_BAD_INPUT


def _drop_pending_output() -> None:
    """Or Python would try again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _stand_in_for_closed_streams() -> None:
    """Python leaves them None. Writing the output must still fail, and `run` must not pass these on."""
    for name, mode, access in (
        ("stdin", "r", os.O_RDONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, errors="backslashreplace"))


def main(arguments: Sequence[str] | None = None) -> int:
    # A profile is millions of small objects without cycles; collecting would double the time to read it.
    gc.disable()
    _stand_in_for_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return status
    except MemlabError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module not in PACKAGES:
            raise
        return _fail(f"this command needs {missing_package(module)}")
    except MemoryError:
        return _fail("out of memory")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _drop_pending_output()
        return 128 + signal.SIGPIPE
    except OSError as error:
        if error.filename is None:
            _drop_pending_output()
        return _fail(f"{error.filename or 'cannot write the output'}: {error.strerror}")
    finally:
        gc.freeze()
        gc.enable()
