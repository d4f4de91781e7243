// SPDX-License-Identifier: GPL-2.0-or-later
// The first tab: totals, the timeline with the stacks of a chosen moment, and the findings.

const CHANGES_AT_FIRST = 3;

addView({
  id: "overview",
  title: "Overview",
  order: 10,
  render: (heap) => [
    heap.remarks.map(warning),
    el(
      "div",
      { class: "cards" },
      heap.metrics.filter((metric) => metric.headline).map(totalCard),
      heap.cpu && totalCard(heap.cpu.metric("cpu")),
      heap.ownMappings && mappingsCard(heap.ownMappings),
    ),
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

function mappingsCard({ finding, now }) {
  return card("Anonymous mappings", amountText(finding.whole), [
    "in memory at their peak, ",
    amountText(now),
    " at the end",
  ]);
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

/** The lines or holders that grew in one metric, or those that shrank. */
function changeFinding(heap, { metric, label, unit, verb, total, count, sites }) {
  const key = `${verb}-${metric}`;
  const entry = (site, rank) => {
    const look = {
      amount: changeBadge(site.new - site.old, unit),
      share: (site.new - site.old) / total,
      colour: verb === "grew" ? "var(--bad)" : "var(--good)",
    };
    const tag = (!site.old || !site.new) && el("span", { class: "tag" }, site.old ? "gone" : "new");
    if (site.path) {
      const [root, ...below] = site.path;
      const href = address.linkTo("holders", site.holder === null ? {} : { holder: site.holder });
      return linkRecord([holderLabel(root), holderTrail(below), tag], href, look);
    }
    const stacks = () =>
      stackGroup(`${key}.${rank}`, heap, site.stacks, heap.differences(metric), { unit, signed: true });
    return record(`${key}.${rank}`, [holderLabel(site.label), tag], stacks, look);
  };
  const noun = metric === "retained" ? "holder" : "line";
  const listed = count > sites.length && `, the largest ${sites.length} listed`;
  return findingSection(
    `change ${key}`,
    `${label} ${verb}`,
    [changeBadge(total, unit), ` at ${plural(count, noun)}`, listed],
    batchedList(key, sites, CHANGES_AT_FIRST, entry),
  );
}

function siteFinding(heap, { metric, title, summary, unit, whole, sites }, name = metric, ...more) {
  const entry = ({ amount, behind, isCountedAbove, stacks }, rank) =>
    record(
      `${name}.${rank}`,
      [
        frameLabel(heap.frames, heap.sites[stacks[0]]),
        behind > 0 && directAndIndirect(sumOf(heap.values.definite, stacks), behind),
        isCountedAbove && el("span", { class: "aside always" }, "counted above"),
      ],
      () =>
        stackGroup(`${name}.${rank}`, heap, stacks, heap.values[metric], {
          unit,
          measure: heap.metric(metric).label,
        }),
      {
        amount: amountText(amount, unit),
        share: amount / (whole || 1),
        colour: isCountedAbove ? "var(--band-rest)" : metric === "leaked" ? "var(--bad)" : undefined,
      },
    );
  return findingSection(name, title, summary, sites.map(entry), more);
}

/** With a base, the changes have a panel of their own, which comes first. */
function findingsPanel(heap) {
  const { changeFindings: changes, ownMappings: mappings } = heap;
  const finding = (each) => siteFinding(heap, each);
  const isLeak = ({ metric }) => metric === "leaked";
  const sections = present([
    heap.findings.filter(isLeak).map(finding),
    views.map((view) => view.finding?.(heap)),
    mappings &&
      siteFinding(
        mappings,
        mappings.finding,
        "mappings",
        note("The heap's figures do not include these. --track=mmap profiles them."),
      ),
    heap.findings.filter((each) => !isLeak(each)).map(finding),
  ]);
  const panels = present([
    changes &&
      panel(
        "Changes from the base",
        null,
        changes.length > 0 ? changes.map((each) => changeFinding(heap, each)) : note("No line changed."),
      ),
    sections.length > 0 && panel(changes ? "Findings of this profile" : "Findings", null, sections),
  ]);
  return panels.length > 0 && el("div", { class: "findings" }, panels);
}

function timelinePanels(heap) {
  const title = el("span");
  const records = el("div", { id: "moment" });
  const flame = new FlameGraph();
  const timeline = new Timeline(heap, (point) => {
    const held = timeline.stacksAt(point);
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
