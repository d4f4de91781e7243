# SPDX-License-Identifier: GPL-2.0-or-later
"""The subcommands. Each is a module here, imported only when it is used.

A module's docstring is its description. It has EXAMPLES, `add_arguments(parser)` and `run(args)`, which
returns the exit status or raises MemlabError.
"""

COMMANDS = {
    "run": "run a program under memlab and print a short report",
    "inspect": "show who holds the memory of a running process or a core file, with no preparation",
    "attach": "record a running process for a while, and show which lines allocate what stays",
    "report": "show what leaked, what grows, who holds it, what made the peak and what churns",
    "checkpoint": "make a running program write a profile now",
    "top": "watch a running program's holders and sites grow",
    "serve": "offer running programs' heaps to Prometheus and pprof",
    "diff": "show what grew and shrank between two profiles",
    "check": "fail when a profile is over its budget, for CI",
    "html": "write one offline page with a timeline and flame graphs",
    "graph": "draw the call graph as a picture",
    "symbolize": "add names to a profile that was recorded without debug information",
    "export": "convert a profile for pprof, flame graph tools, kcachegrind or a spreadsheet",
}
