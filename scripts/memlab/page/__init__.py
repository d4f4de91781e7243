# SPDX-License-Identifier: GPL-2.0-or-later
"""The offline HTML page. Python prepares the data; the scripts in js/ draw it."""
