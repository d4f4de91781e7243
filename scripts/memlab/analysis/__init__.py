# SPDX-License-Identifier: GPL-2.0-or-later
"""Questions asked of a profile. Each module returns data and prints nothing."""
