# SPDX-License-Identifier: GPL-2.0-or-later
"""The memlab command: reports, comparisons and exports of memory profiles."""
