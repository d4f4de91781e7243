# SPDX-License-Identifier: GPL-2.0-or-later
"""A service whose dict of replies grows by a batch for each line of input, beside a cache that is bounded."""

import sys
from collections import deque

BATCH = 2000
replies = {}
recent = deque(maxlen=BATCH)

print("ready", flush=True)
for _ in sys.stdin:
    for _ in range(BATCH):
        replies[f"request {len(replies)}"] = bytes(500)
        recent.append(bytearray(300))
    print(len(replies), flush=True)
