# SPDX-License-Identifier: GPL-2.0-or-later
"""What the subcommands print: text for a terminal or a pipe, JSON and JUnit XML."""
