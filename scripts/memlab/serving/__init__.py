# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab serve`. Watchers read the processes, and a request gets only what they have kept."""
