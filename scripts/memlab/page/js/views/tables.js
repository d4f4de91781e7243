// SPDX-License-Identifier: GPL-2.0-or-later
// The tables tab: every metric by source line, by function or by stack.

const GROUPINGS = [
  { key: "line", label: "Source lines", help: "The line of the program's own code that allocated" },
  { key: "function", label: "Functions", help: "What each function allocated itself" },
  {
    key: "cumulative",
    label: "Functions with callees",
    help: "What was allocated while the function was on the stack",
  },
  { key: "stack", label: "Stacks" },
];

addView({
  id: "tables",
  title: "Tables",
  order: 30,
  applies: (heap) => heap.metrics.length > 0,
  render(heap) {
    const holder = el("div");
    const count = el("span", { class: "note", "aria-live": "polite" });
    let groups, table, marked;
    const filtered = () => {
      const rows = marked ? groups.rows.filter((row) => groups.matches(row, marked)) : groups.rows;
      count.textContent = plural(rows.length, "row");
      return rows;
    };
    const regroup = (grouping) => {
      groups = grouping === "stack" ? eachStack(heap) : groupStacks(heap, grouping);
      const details = (row) => {
        const { key, unit } = table.sorted.metric ?? heap.metrics[0];
        return stackGroup(heap, groups.stacks(row), heap.values[key], unit);
      };
      const sortBy = heap.changes[heap.metrics[0].key] ? 2 : 1;
      table = new SortableTable(groupColumns(heap, groups, grouping), filtered(), { sortBy, details });
      setChildren(holder, table.node);
    };
    const filter = searchBox("Filter by function or file, or /regex/", (test) => {
      marked = test && heap.frames.matching(test);
      table.setRows(filtered());
    });
    regroup("line");
    const controls = el(
      "div",
      { class: "controls" },
      choice("Group by", GROUPINGS, "line", regroup),
      filter,
      count,
    );
    return el("section", { class: "panel" }, controls, holder);
  },
});

function eachStack(heap) {
  return {
    rows: Array.from(heap.sites.keys()),
    frame: (stack) => heap.sites[stack],
    stacks: (stack) => [stack],
    sums: (values) => values,
    matches: (stack, marked) => heap.stacks.includes(stack, marked),
  };
}

/** A row is the first frame seen of its line or function. */
function groupStacks(heap, grouping) {
  const keys = grouping === "line" ? heap.frames.sourceLines : heap.frames.functions;
  const rowOfKey = new Map();
  const members = [];
  const join = (frame, stack) => {
    if (!rowOfKey.has(keys[frame])) rowOfKey.set(keys[frame], frame);
    const stacks = (members[rowOfKey.get(keys[frame])] ??= []);
    if (stacks[stacks.length - 1] !== stack) stacks.push(stack); // recursion counts once
  };
  const { starts, frames, count } = heap.stacks;
  for (let stack = 0; stack < count; stack++) {
    if (grouping !== "cumulative") join(heap.sites[stack], stack);
    else for (let at = starts[stack]; at < starts[stack + 1]; at++) join(frames[at], stack);
  }
  const rows = [...rowOfKey.values()];
  const sums = (values) => {
    const totals = new Float64Array(keys.length);
    for (const row of rows) for (const stack of members[row]) totals[row] += values[stack];
    return totals;
  };
  return {
    rows,
    sums,
    frame: (row) => row,
    stacks: (row) => members[row],
    matches: (row, marked) => marked[row],
  };
}

function groupColumns(heap, groups, grouping) {
  const { frames } = heap;
  const label = (row) => {
    if (grouping === "stack") return pathLabel(heap, pathFromSite(heap, row));
    const node = frameLabel(frames, groups.frame(row));
    if (grouping !== "line") node.lastChild.textContent = node.lastChild.textContent.replace(/:\d+$/, "");
    return node;
  };
  const columns = [
    { label: "Function", text: true, value: (row) => frames.name(groups.frame(row)), render: label },
  ];
  for (const metric of heap.metrics.filter(({ headline }) => headline)) {
    const { key, unit, help } = metric;
    const now = groups.sums(heap.values[key]);
    columns.push(amountColumn(metric.label, unit, (row) => now[row], { help, metric, whole: metric.total }));
    if (!heap.changes[key]) continue;
    const [before, after] = [groups.sums(heap.changes[key].base), groups.sums(heap.changes[key].values)];
    const value = (row) => after[row] - before[row];
    const render = (row) => value(row) !== 0 && changeBadge(value(row), unit);
    columns.push({ label: "Δ", help: `${metric.label}: change from the base`, metric, value, render });
  }
  return columns;
}
