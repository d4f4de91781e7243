# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes the man page from the subcommands' own help: `python3 -m memlab.manual VERSION`."""

import sys
from collections.abc import Iterator

from memlab.cli import command_parser
from memlab.commands import COMMANDS
from memlab.metrics import METRICS

_DESCRIPTION = """\
memlab is a Valgrind tool that finds leaks, who holds the rest, the heap's peak and allocation churn in one
run, and writes them to memlab.out.PID. This command runs the tool, watches it, and reads its profiles,
checkpoints and event logs, and massif.out files too.
A file may be gzipped, and - is standard input. The tool's own options are listed by
memlab run --tool-help, and each command takes --help."""
_CLOSING = {
    "SIZES": "Write 4096, 200M, 200MB, 200 MiB or 1.5g. K, M, G and KiB, MiB, GiB are powers of 1024; "
    "kB, MB and GB are powers of 1000.",
    "TIMES": "Write 500ms, 30s, 5m or 2h. A bare number is seconds.",
    "EXIT STATUS": "0 on success; 1 if check finds a profile over its budget; 2 for a bad call or file. "
    "run ends as the program did.",
    "ENVIRONMENT": "NO_COLOR turns colour off. MEMLAB_PYTHON names the Python interpreter.",
    "SEE ALSO": "valgrind(1), vgdb(1), ms_print(1), callgrind_annotate(1)",
}


def _roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", "")
    return "\n".join(rf"\&{line}" if line else ".PP" for line in text.split("\n"))


def _command(name: str) -> Iterator[str]:
    parser = command_parser(name)
    formatter = parser.formatter_class(parser.prog)
    usage = " ".join(parser.format_usage().split()[1:])
    yield f".SS memlab {name}\n{_roff(usage)}\n.PP\n{_roff((parser.description or '').strip())}"
    for action in parser._actions:
        if action.help and action.dest != "help":
            yield f".TP\n\\fB{_roff(formatter._format_action_invocation(action))}\\fR"
            yield _roff(formatter._expand_help(action))
    yield f".PP\n.nf\n{_roff((parser.epilog or '').strip())}\n.fi"


def man_page(version: str) -> str:
    parts = [
        f'.TH MEMLAB 1 "" "memlab {version}" "User Commands"\n.nh\n.ad l',
        ".SH NAME\nmemlab \\- find leaks, growth, the peak and allocation churn in C and C++ programs",
        ".SH SYNOPSIS\n.B memlab\n.I COMMAND\n[options]",
        f".SH DESCRIPTION\n{_roff(_DESCRIPTION)}",
        ".SH COMMANDS",
        *(part for name in COMMANDS for part in _command(name)),
        ".SH METRICS",
        *(f".TP\n.B {metric.name}\n{_roff(metric.meaning)}" for metric in METRICS.values()),
        *(f".SH {title}\n{_roff(text)}" for title, text in _CLOSING.items()),
    ]
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    sys.stdout.write(man_page(sys.argv[1]))
