# SPDX-License-Identifier: GPL-2.0-or-later
# Grouping and printing JSON: many indirect calls.

[range(60000) | {id: ., key: "k\(. % 997)", tags: [. % 3, . % 5 | tostring]}]
| group_by(.key) | map({key: .[0].key, text: (map(tojson) | join(",") | length)}) | length
