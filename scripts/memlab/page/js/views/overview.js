// SPDX-License-Identifier: GPL-2.0-or-later
// The first tab: totals, the timeline with the stacks of a chosen moment, and the findings.

const COMPARED = ["leaked", "peak", "live", "faults"];
const CHANGES_IN_A_FINDING = 4;

addView({
  id: "overview",
  title: "Overview",
  order: 10,
  render: (heap) => [
    heap.remarks.map(warning),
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
    formatAmount(total, unit),
    exactDetail(
      unit === "bytes" ? total : 0,
      baseTotal === null ? detail : el("span", {}, changeBadge(total - baseTotal, unit), " from base"),
    ),
    {
      class: key === "leaked" && total > 0 ? "card alarm" : "card",
      href: address.linkTo("flame", { metric: key }),
      title: help,
    },
  );
}

/** So that a leak in another heap is not missed. There is no sum, as one heap's blocks may lie in another's. */
function heapsPanel(shown) {
  const cell = (heap, key) => {
    const metric = heap.metric(key);
    return el(
      "td",
      { class: key === "leaked" && metric?.total > 0 && "grew" },
      metric ? amountText(metric.total, metric.unit) : "–",
      key === "leaked" && heap.handles && metric?.total > 0 && " never released",
    );
  };
  const keys = ["peak", "live", "leaked", "allocated"];
  const row = (heap) =>
    el(
      "tr",
      { "aria-current": heap === shown && "true" },
      el(
        "td",
        { class: "text" },
        heap === shown ? heap.name : el("a", { href: address.linkToSubject({ heap: heap.name }) }, heap.name),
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
  const look = (amount, most) => ({
    amount: changeBadge(amount, metric.unit),
    share: Math.abs(amount / most),
    colour: amount > 0 ? "var(--bad)" : "var(--good)",
  });
  const site = ({ frame, stacks, sum }, rank) =>
    record(
      `change-${key}.${rank}`,
      frameLabel(heap.frames, frame),
      () => stackGroup(`change-${key}.${rank}`, heap, stacks, changes, { unit: metric.unit, signed: true }),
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
    const site = (stacks, rank) => {
      const sum = sumOf(values, stacks);
      const look = {
        amount: amountText(sum, unit),
        share: sum / (total || 1),
        colour: metric === "leaked" ? "var(--bad)" : undefined,
      };
      return record(
        `${metric}.${rank}`,
        frameLabel(heap.frames, heap.sites[stacks[0]]),
        () => stackGroup(`${metric}.${rank}`, heap, stacks, values, { unit, measure: title }),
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
    const held = [...(point.top ?? [])].sort((a, b) => b[1] - a[1]);
    const values = new Float64Array(heap.stacks.count);
    for (const [stack, bytes] of held) values[stack] += bytes;
    const tree = new StackTree(heap.frames, heap.shownStacks(), { values });
    const rest = point.live - tree.root.value;
    const entry = ([stack, bytes]) =>
      stackRecord("moment", heap, stack, {
        amount: amountText(bytes),
        share: bytes / point.live,
        colour: timeline.colourOf(timeline.siteOf(stack)),
      });

    title.textContent = `${point.peak ? "At the peak" : "At this moment"}: ${timeline.describe(point)}`;
    flame.node.hidden = held.length === 0;
    flame.show(tree, { unit: "bytes", title: rest > 0 ? "largest stacks" : "all stacks", total: point.live });
    setChildren(
      records,
      batchedList("moment", held, 5, entry),
      rest > 0 && note(amountText(rest), point.top ? " is in other stacks." : " has no recorded stacks."),
    );
  });
  const setClock = (clock) => {
    timeline.setClock(clock);
    timeline.show(timeline.selected);
  };
  const controls = [
    note("Click for a moment's stacks, drag to zoom"),
    timeline.unzoom,
    heap.clocks.length > 1 && choice("Clock", "clock", heap.clocks, setClock),
  ];
  const clock = heap.clocks.length > 1 ? "time" : heap.clocks[0].label.toLowerCase();
  timeline.selectFirst();
  return [
    panel(`${heap.metric("faults") ? "Touched pages" : "Heap"} over ${clock}`, controls, timeline.node),
    panel(title, null, records, flame.node),
  ];
}
