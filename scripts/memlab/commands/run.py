# SPDX-License-Identifier: GPL-2.0-or-later
"""Run a program under memlab, then print a short report on standard error.

Other options go to Valgrind and the tool, or to the native recorder, written as
--name=value. Signals, standard input and output and the exit status are the
program's own. If a file of the run could not be written, a status of 0 becomes 2.
"""

import argparse
import contextlib
import glob
import os
import shlex
import shutil
import sys

from memlab.analysis.overview import Overview, overviews
from memlab.analysis.view import View
from memlab.commands import arguments
from memlab.commands.loading import load
from memlab.errors import EXIT_BAD_INPUT, MemlabError
from memlab.model import Profile
from memlab.progress import progress
from memlab.reports.frames import FrameStyle
from memlab.reports.output import open_output, warn
from memlab.reports.overview import print_overviews
from memlab.reports.summary import print_title
from memlab.running import advice, child
from memlab.running.file_list import FileList
from memlab.running.log import LastingLog
from memlab.running.options import OUTPUT, Options
from memlab.running.recorders import NativeRecorder, ValgrindTool
from memlab.units import parse_count

EXAMPLES = """\
  memlab run -- ./app input.txt
  memlab run -o app.json --error-exitcode=1 -- ./app
  memlab run --native --sample=512K -- ./server
  memlab run --trace-children=yes -- ./start-server.sh
  mpirun -n 4 memlab run --no-report -o 'rank.%q{OMPI_COMM_WORLD_RANK}' -- ./solver
"""
_WITH_VALUE = ("-o", "--output", "-n", "--top")
_FLAGS = ("-h", "--help", "--native", "--no-report", "--tool-help")
_MOST_NAMED_FILES = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [tool options] -- PROGRAM [ARGUMENT...]"
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="the profile; %%p is the pid, %%q{VAR} a variable [memlab.out.%%p]",
    )
    parser.add_argument(
        "-n",
        "--top",
        metavar="N",
        type=arguments.argument(parse_count),
        default=1,
        help="sites of each finding [1]",
    )
    parser.add_argument("--native", action="store_true", help="record without Valgrind, at nearly full speed")
    parser.add_argument("--no-report", action="store_true", help="only write the files")
    parser.add_argument("--tool-help", action="store_true", help="list the recorder's options")
    parser.set_defaults(parse=_parse)


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """The program starts after `--`, or at the first word that is no option."""
    own, passed_on, rest = [], [], list(words)
    while rest and rest[0].startswith("-") and rest[0] != "--":
        word = rest.pop(0)
        if word in _WITH_VALUE and rest:
            own.append(f"{word}={rest.pop(0)}")
        elif word[:2] in _WITH_VALUE or word.partition("=")[0] in (*_WITH_VALUE, *_FLAGS):
            own.append(word)
        else:
            passed_on.append(word)
    args = parser.parse_args(own)
    args.passed_on, args.command = passed_on, rest[1:] if rest[:1] == ["--"] else rest
    if passed_on and "--" in rest[1:] and rest[0] != "--" and not shutil.which(rest[0]):
        parser.error(f"a tool option takes its value after '=': {passed_on[-1]}={rest[0]}")
    if any(word.startswith("--tool=") and word != "--tool=memlab" for word in passed_on):
        parser.error("this command runs only memlab; use valgrind itself for another --tool")
    if args.output == "":
        parser.error("the profile's name is empty")
    if not args.command and not args.tool_help:
        parser.error("no program to run")
    return args


def _find_program(name: str) -> str:
    if found := shutil.which(name):
        return found
    if "/" not in name and os.path.isfile(name):
        raise MemlabError(f"{name} is not on PATH; write ./{name}")
    raise MemlabError(f"{name}: {'not an executable file' if os.path.exists(name) else 'no such program'}")


def _hide_earlier_profile(name: str) -> None:
    """The tool does this as it starts, so that a gate cannot pass on an earlier run's file."""
    folder, base = os.path.split(target := os.path.realpath(name))
    if not os.path.isfile(target) or not os.access(target, os.W_OK):
        return
    with contextlib.suppress(OSError), open(target, "rb") as file:
        if b'"memlab"' in (head := file.read(31)) or head.startswith(b"desc:"):
            os.replace(target, os.path.join(folder, f".memlab-earlier-{base}"))


def _quiet_options(given: Options) -> list[str]:
    """Leave out what the report repeats; a server can have a thousand records of possible leaks."""
    if given.redirect_log:
        return []
    return ["-q"] if given.ask_for_records else ["-q", "--show-leak-kinds=definite", "--leaks-in-report=yes"]


def _shell_words(paths: list[str]) -> str:
    """A pattern for many files, if there is one that names no others."""
    if len(paths) <= _MOST_NAMED_FILES:
        return shlex.join(paths)
    prefix = os.path.commonprefix(paths)
    if prefix and sorted(glob.glob(glob.escape(prefix) + "*")) == sorted(paths):
        return shlex.quote(prefix) + "*"
    return shlex.join(paths[:_MOST_NAMED_FILES]) + " ..."


def _read(paths: list[str], top: int) -> list[Overview]:
    try:
        with progress(paths) as step:
            return overviews(View(load(paths, step)), None, top)
    except MemlabError as error:
        warn(str(error))
        return []


def _report(paths: list[str], top: int) -> list[Profile]:
    """Returns the processes that it covers."""
    found = _read(paths, top) if paths else []
    if found:
        out = open_output(sys.stderr)
        out.line()
        print_title(out, found[0].view.profile)
        print_overviews(out, found, FrameStyle(caller_lines=1), top, threads=False)
        out.line()
        out.line(("More: ", "dim"), f"memlab report {_shell_words(paths)}")
    return found[0].view.profile.processes if found else []


def _is_error_status(status: int, given: Options, pid: int, processes: list[Profile]) -> bool:
    """The report gives the program's own status, which would seem to contradict ours."""
    own = [each.ending for each in processes if each.process.pid == pid and each.ending.kind == "exit"]
    return bool(status and status == given.error_status and own and own[-1].status != status)


def run(args: argparse.Namespace) -> int:
    recorder: NativeRecorder | ValgrindTool = NativeRecorder() if args.native else ValgrindTool()
    if args.tool_help:
        command, environment = recorder.call([], ["--help"], ["true"])
        return child.end_like(child.run_to_end(command, environment)[1])

    options = args.passed_on + ([f"{OUTPUT}={args.output}"] if args.output else [])
    given = Options([*recorder.preset(), *options])
    try:
        recorder.find()
        obstacles = list(recorder.obstacles(_find_program(args.command[0])))
    except MemlabError:
        _hide_earlier_profile(given.template)
        _hide_earlier_profile(given.massif_template)
        raise
    for line in obstacles:
        warn(line)
    loses_log = not args.native and given.follow_exec and not given.redirect_log
    log = LastingLog() if loses_log and LastingLog.is_possible() else None
    files = FileList()
    ours = [*([] if args.no_report else _quiet_options(given)), files.option, *([log.option] if log else [])]
    command, environment = recorder.call(ours, options, args.command)
    pid, status = child.run_to_end(command, environment, log, files)
    is_unrecorded = False

    # Nothing that goes wrong from here on may hide how the program ended.
    with contextlib.suppress(OSError, KeyboardInterrupt):
        paths = files.profiles
        # A program that could not start has leaked nothing, and that is no finding.
        wanted = not args.no_report and not (obstacles and status)
        processes = _report(paths if wanted else [], args.top)
        explanations = list(advice.after_run(status, files.fatal_instructions))
        if status == 1 and not paths and not args.native:
            explanations += advice.after_failed_start(pid, given.vgdb_prefix)
        if files.lost:
            explanations.append(
                f"the run's results are incomplete: could not write {_shell_words(files.lost)}"
            )
        if not paths and not explanations and not given.template.startswith("/dev/"):
            hint = "; if the program replaces itself with exec, add --trace-children=yes"
            is_unrecorded = args.native
            explanations.append(f"no profile was written{'' if status or given.follow_exec else hint}")
        endings = {each.ending.kind for each in processes if each.process.pid == pid}
        if endings == {"exec"} and not given.follow_exec:
            explanations.append(
                "the program replaced itself with exec; add --trace-children=yes to follow it"
            )
        if _is_error_status(status, given, pid, processes):
            explanations.append(f"leaks or errors were found, so --error-exitcode makes the status {status}")
        for line in explanations:
            warn(line)
    return child.end_like(status or (EXIT_BAD_INPUT if files.lost or is_unrecorded else 0))
