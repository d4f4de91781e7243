-- SPDX-License-Identifier: GPL-2.0-or-later
-- Binary trees: almost nothing but realloc and free.

local function build(depth)
  if depth == 0 then return {} end
  return { build(depth - 1), build(depth - 1) }
end
local function count(tree)
  return tree[1] and 1 + count(tree[1]) + count(tree[2]) or 1
end
local kept, total = build(15), 0
for _ = 1, 100 do total = total + count(build(12)) end
print(total + count(kept))
