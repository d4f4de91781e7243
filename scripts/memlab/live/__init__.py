# SPDX-License-Identifier: GPL-2.0-or-later
"""Talking to a program that runs under memlab: `memlab checkpoint` and `memlab top`."""
