# SPDX-License-Identifier: GPL-2.0-or-later
"""The parts of `memlab run`: starting Valgrind, finding what it wrote, and explaining its failures."""
