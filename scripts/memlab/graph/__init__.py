# SPDX-License-Identifier: GPL-2.0-or-later
"""Call graph pictures: choose a metric, weigh the graph, prune it, then run gprof2dot and dot."""
