# SPDX-License-Identifier: GPL-2.0-or-later
"""What `memlab inspect` and `memlab attach` share."""
