# SPDX-License-Identifier: GPL-2.0-or-later
"""What tests share: compiling programs, running them under Valgrind, and reading what comes out."""
