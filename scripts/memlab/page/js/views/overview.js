// SPDX-License-Identifier: GPL-2.0-or-later
// The first tab: totals, the timeline with the stacks of a chosen moment, and the findings.

addView({
  id: "overview",
  title: "Overview",
  order: 10,
  render: (heap) => [
    heap.warnings.map((text) => el("p", { class: "warning" }, text)),
    el("div", { class: "cards" }, heap.metrics.filter((metric) => metric.headline).map(totalCard)),
    el(
      "div",
      { class: "overview" },
      heap.timeline.length > 0 && el("div", {}, timelinePanels(heap)),
      findingsPanel(heap),
    ),
  ],
});

function totalCard({ key, label, unit, help, total, baseTotal, detail }) {
  return el(
    "a",
    { class: key === "leaked" && total > 0 ? "card alarm" : "card", href: `#flame/${key}`, title: help },
    el("span", {}, label),
    el("strong", { title: unit === "bytes" && plural(total, "byte") }, formatAmount(total, unit)),
    el("small", {}, baseTotal === null ? detail : [changeBadge(total - baseTotal, unit), " from base"]),
  );
}

function findingsPanel(heap) {
  const finding = ({ metric, title, summary, unit, total, sites }) => {
    const values = heap.values[metric];
    const site = (all) => {
      const stacks = all.filter((stack) => values[stack]);
      const sum = stacks.reduce((soFar, stack) => soFar + values[stack], 0);
      const look = {
        amount: formatAmount(sum, unit),
        share: sum / total,
        colour: metric === "leaked" ? "var(--bad)" : undefined,
      };
      return record(
        frameLabel(heap.frames, heap.sites[stacks[0]]),
        () => stackGroup(heap, stacks, values, unit),
        look,
      );
    };
    return el(
      "article",
      { class: `finding ${metric}` },
      el("header", {}, el("h3", {}, title), note(summary)),
      sites.map(site),
    );
  };
  return heap.findings.length > 0 && panel("Findings", null, heap.findings.map(finding));
}

function timelinePanels(heap) {
  const title = el("span");
  const records = el("div", { id: "moment" });
  const flame = new FlameGraph();
  const timeline = new Timeline(heap, (point) => {
    const held = stacksAt(heap, point);
    const values = new Float64Array(heap.stacks.count);
    for (const [stack, bytes] of held) values[stack] += bytes;
    const tree = new StackTree(heap.frames, heap.shownStacks(), { values });
    const rest = point.live - tree.root.value;
    const entry = ([stack, bytes]) =>
      stackRecord(heap, stack, {
        amount: formatBytes(bytes),
        share: bytes / point.live,
        colour: timeline.colourOf(timeline.siteOf(stack)),
      });
    const list = el("div");

    title.textContent = `${point.peak ? "At the peak" : "At this moment"}: ${timeline.describe(point)}`;
    flame.node.hidden = held.length === 0;
    flame.show(tree, { unit: "bytes", title: rest > 0 ? "largest stacks" : "all stacks", total: point.live });
    setChildren(
      records,
      list,
      inBatches(held, 5, list, entry),
      rest > 0 && note(`${formatBytes(rest)} is in other stacks.`),
    );
  });
  const setClock = (clock) => {
    timeline.setClock(clock);
    timeline.select(timeline.selected);
  };
  const controls = [
    note("Click for a moment's stacks, drag to zoom"),
    timeline.unzoom,
    heap.clocks.length > 1 && choice("Clock", heap.clocks, timeline.clock, setClock),
  ];
  const clock = heap.clocks.length > 1 ? "time" : heap.clocks[0].label.toLowerCase();
  timeline.selectPeak();
  return [panel(`Heap over ${clock}`, controls, timeline.node), panel(title, null, records, flame.node)];
}

/** [stack, bytes], largest first. The peak is known for every stack, other moments only for the large ones. */
function stacksAt(heap, point) {
  if (point.peak) {
    return heap.ranked("peak").map((stack) => [stack, heap.value("peak", stack)]);
  }
  return [...(point.top ?? [])].sort((a, b) => b[1] - a[1]);
}
