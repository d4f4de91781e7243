# SPDX-License-Identifier: GPL-2.0-or-later
"""Entry point of `python3 -m memlab`."""

import sys

from memlab.cli import main

sys.exit(main())
