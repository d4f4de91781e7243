// SPDX-License-Identifier: GPL-2.0-or-later
// The first tab: totals, the timeline with the stacks of a chosen moment, and the findings.

const COMPARED = ["leaked", "peak", "live", "faults"];
const CHANGES_IN_A_FINDING = 4;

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
      (heap.timeline.length > 0 || heap.family.length > 1) &&
        el(
          "div",
          {},
          heap.family.length > 1 && heapsPanel(heap),
          heap.timeline.length > 0 && timelinePanels(heap),
        ),
      findingsPanel(heap),
    ),
  ],
});

function totalCard({ key, label, unit, help, total, baseTotal, detail }) {
  return card(
    label,
    el("span", { title: unit === "bytes" && plural(total, "byte") }, formatAmount(total, unit)),
    baseTotal === null ? detail : [changeBadge(total - baseTotal, unit), " from base"],
    { class: key === "leaked" && total > 0 ? "card alarm" : "card", href: `#flame/${key}`, title: help },
  );
}

/** So that a leak in another heap is not missed. There is no sum, as one heap's blocks may lie in another's. */
function heapsPanel(shown) {
  const cell = (heap, key) => {
    const metric = heap.metric(key);
    return el(
      "td",
      { class: key === "leaked" && metric?.total > 0 && "grew" },
      metric ? formatAmount(metric.total, metric.unit) : "–",
      key === "leaked" && heap.handles && metric?.total > 0 && " never released",
    );
  };
  const keys = ["peak", "live", "leaked", "allocated"];
  const open =
    ({ name }) =>
    ({ target }) =>
      target.dispatchEvent(new CustomEvent("heap", { detail: name, bubbles: true }));
  const row = (heap) =>
    el(
      "tr",
      { "aria-current": heap === shown && "true" },
      el(
        "td",
        { class: "text" },
        heap === shown ? heap.name : fill(button(heap.name, open(heap)), { class: "link" }, []),
      ),
      keys.map((key) => cell(heap, key)),
    );
  const head = ["Heap", "Peak", "Live", "Leaked", "Allocated"].map((text, i) =>
    el("th", { scope: "col", class: i === 0 && "text" }, text),
  );
  const table = el(
    "table",
    { class: "heaps" },
    el("thead", {}, el("tr", {}, head)),
    el("tbody", {}, shown.family.map(row)),
  );
  return panel(
    "Heaps",
    note("They may overlap, so they are not added up"),
    el("div", { class: "scroll" }, table),
  );
}

/** With a base: the source lines that changed the most. */
function changeFinding(heap, key) {
  const [change, metric] = [heap.changes[key], heap.metric(key)];
  if (!change || !metric) return null;
  const changes = change.values.map((now, stack) => now - change.base[stack]);
  const sites = heap.bySite(changes).filter(({ sum }) => sum);
  const stacksOf = (stacks) => {
    const list = el("div");
    const ranked = stacks.sort((a, b) => Math.abs(changes[b]) - Math.abs(changes[a]));
    const entry = (stack) => stackRecord(heap, stack, look(changes[stack], changes[ranked[0]]));
    return el("div", { class: "group" }, list, inBatches(ranked, 5, list, entry));
  };
  const look = (amount, most) => ({
    amount: changeBadge(amount, metric.unit),
    share: Math.abs(amount / most),
    colour: amount > 0 ? "var(--bad)" : "var(--good)",
  });
  const site = ({ frame, stacks, sum }) =>
    record(
      frameLabel(heap.frames, frame),
      () => (stacks.length > 1 ? stacksOf(stacks) : stackDetails(heap, stacks[0])),
      look(sum, sites[0].sum),
    );
  const summary = [
    changeBadge(metric.total - metric.baseTotal, metric.unit),
    ` in all, from ${plural(sites.length, "line")}`,
  ];
  return (
    sites.length > 0 &&
    findingSection(
      `change-${key}`,
      `${metric.label}: changes`,
      summary,
      sites.slice(0, CHANGES_IN_A_FINDING).map(site),
    )
  );
}

function findingsPanel(heap) {
  const finding = ({ metric, title, summary, unit, total, sites }) => {
    const values = heap.values[metric];
    const site = (stacks) => {
      const sum = sumOf(values, stacks);
      const look = {
        amount: formatAmount(sum, unit),
        share: sum / (total || 1),
        colour: metric === "leaked" ? "var(--bad)" : undefined,
      };
      return record(
        frameLabel(heap.frames, heap.sites[stacks[0]]),
        () => stackGroup(heap, stacks, values, unit),
        look,
      );
    };
    return findingSection(metric, title, summary, sites.map(site));
  };
  const isLeak = ({ metric }) => metric === "leaked";
  const sections = present([
    COMPARED.map((key) => changeFinding(heap, key)),
    heap.findings.filter(isLeak).map(finding),
    views.map((view) => view.finding?.(heap)),
    heap.findings.filter((each) => !isLeak(each)).map(finding),
  ]);
  return sections.length > 0 && panel("Findings", null, sections);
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
  return [
    panel(`${heap.metric("faults") ? "Touched pages" : "Heap"} over ${clock}`, controls, timeline.node),
    panel(title, null, records, flame.node),
  ];
}

/** [stack, bytes], largest first. The peak is known for every stack, other moments only for the large ones. */
function stacksAt(heap, point) {
  if (point.peak) {
    return heap.ranked("peak").map((stack) => [stack, heap.value("peak", stack)]);
  }
  return [...(point.top ?? [])].sort((a, b) => b[1] - a[1]);
}
