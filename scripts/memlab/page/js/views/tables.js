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
    const update = () => {
      const grouping = chosen("group", GROUPINGS);
      const groups = (grouping === "stack" ? eachStack : groupStacks)(heap, heap.matches(), grouping);
      const details = (row, key, sorted) => rowDetails(key, heap, groups.stacks(row), sorted);
      const sortBy = heap.changes[heap.metrics[0].key] ? 2 : 1;
      const columns = groupColumns(heap, groups, grouping);
      setChildren(holder, new SortableTable(grouping, columns, groups.rows, { sortBy, details }).node);
      count.textContent = plural(groups.rows.length, "row");
      if (groups.isIndirect) count.append(". A row counts only its stacks that allocate through a match");
    };
    update();
    const controls = el(
      "div",
      { class: "controls" },
      choice("Group by", "group", GROUPINGS, update),
      searchBox("Filter by function or file, or /regex/", update),
      count,
    );
    return el("section", { class: "panel" }, controls, holder);
  },
});

/** The row's stacks by the sorted column, or by the first other one that the row has something in. */
function rowDetails(key, heap, stacks, sorted) {
  const ofColumn = ({ metric, isChange }) => {
    const paired = isChange && heap.changes[metric.key];
    return {
      values: paired ? heap.differences(metric.key) : heap.values[metric.key],
      look: {
        unit: metric.unit,
        measure: metric.label + (paired ? ": changes" : ""),
        signed: Boolean(paired),
      },
    };
  };
  const candidates = [
    ...(sorted.metric ? [sorted] : []),
    ...heap.metrics.map((metric) => ({ metric })),
    ...heap.metrics.map((metric) => ({ metric, isChange: true })),
  ];
  const hasSome = ({ values }) => stacks.some((stack) => values[stack]);
  const { values, look } = ofColumn(candidates.find((each) => hasSome(ofColumn(each))) ?? candidates[0]);
  return stackGroup(key, heap, stacks, values, look);
}

function eachStack(heap, matches) {
  return {
    rows: Array.from(heap.sites.keys()).filter((stack) => matches?.inStack(stack) ?? true),
    frame: (stack) => heap.sites[stack],
    stacks: (stack) => [stack],
    sums: (values) => values,
  };
}

/**
 * A row is a line or function, numbered as in the frame table. A search for what a site allocates through, such as
 * std::vector or malloc, finds that site.
 */
function groupStacks(heap, matches, grouping) {
  const keys = grouping === "line" ? heap.frames.sourceLines : heap.frames.functions;
  const [rows, members, firstFrames] = [[], [], []];
  const join = (frame, stack) => {
    const row = keys[frame];
    if (!members[row]) {
      rows.push(row);
      [members[row], firstFrames[row]] = [[], frame];
    }
    if (members[row].at(-1) !== stack) members[row].push(stack); // recursion counts once
  };
  const { starts, frames, count } = heap.stacks;
  let isIndirect = false;
  for (let stack = 0; stack < count; stack++) {
    const site = heap.sites[stack];
    if (grouping === "cumulative") {
      for (let at = starts[stack]; at < starts[stack + 1]; at++)
        if (matches?.between(stack, at, at + 1) ?? true) join(frames[at], stack);
    } else if (matches?.atSite(stack) ?? true) {
      join(site, stack);
      isIndirect ||= matches && !matches.frames[site];
    }
  }
  const sums = (values) => {
    const totals = new Float64Array(keys.length);
    for (const row of rows) for (const stack of members[row]) totals[row] += values[stack];
    return totals;
  };
  return { rows, sums, isIndirect, frame: (row) => firstFrames[row], stacks: (row) => members[row] };
}

function groupColumns(heap, groups, grouping) {
  const { frames } = heap;
  const label = (row) => {
    if (grouping === "stack") return pathLabel(heap, row);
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
    columns.push({
      label: "Δ",
      help: `${metric.label}: change from the base`,
      metric,
      isChange: true,
      value,
      render,
    });
  }
  return columns;
}
