# SPDX-License-Identifier: GPL-2.0-or-later
"""Names from debug information, which memlab-analyser reads."""
