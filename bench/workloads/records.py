# SPDX-License-Identifier: GPL-2.0-or-later
"""Much code to translate, deep stacks, and 2.5 million allocations."""

import json
import re

rows = [{"id": i, "name": f"user{i}", "tags": [str(i % 7), str(i % 11)]} for i in range(60_000)]
text = json.dumps(rows)
index: dict[str, list[int]] = {}
for row in json.loads(text):
    index.setdefault(re.sub(r"\d$", "", row["name"]), []).append(row["id"])
print(len(text), len(index))
