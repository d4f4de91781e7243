// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph tab: any metric, top-down or inverted, alone or against a base profile.

const COMPARISONS = [
  { key: "difference", label: "Difference", help: "Everything in either profile; red grew and blue shrank" },
  { key: "changes", label: "Changes only", help: "Width is how much each stack changed" },
  { key: "new", label: "This profile" },
  { key: "base", label: "Base" },
];

addView({
  id: "flame",
  title: "Flame graph",
  order: 20,
  applies: (heap) => heap.metrics.length > 0,
  render: (heap, _, container) => new FlameView(heap, container).node,
});

class FlameView {
  constructor(heap, container) {
    // Holder paths and page faults have stacks of their own, but are offered beside the heap's metrics.
    const faults = heap === heap.family[0] && heap.family.find((other) => other.metric("faults"));
    this.heapOf = new Map(heap.metrics.map(({ key }) => [key, heap]));
    if (heap.retained) this.heapOf.set("retained", heap.retained);
    if (faults) this.heapOf.set("faults", faults);
    this.settings = {
      metric: heap.metrics[0].key,
      comparison: "difference",
      inverted: false,
      runtime: heap.allFrames,
      recursion: false,
      byLine: false,
    };
    this.hasBase = heap.hasBase;
    this.matches = el("span", { class: "note", id: "matches", "aria-live": "polite" });
    this.caption = note();
    this.records = el("div", { id: "zoomed" });
    this.unzoom = button("Reset zoom", () => this.flame.zoom(this.flame.tree.root));
    this.flame = new FlameGraph((node) => this.showStacks(node));
    const set = (name) => (value) => {
      this.settings[name] = value;
      this.update();
    };
    const metrics = choice(
      "Metric",
      [...this.heapOf].map(([key, owner]) => owner.metric(key)),
      this.settings.metric,
      set("metric"),
    );
    container.addEventListener("open", ({ detail }) =>
      [...metrics.querySelectorAll("input")].find((radio) => radio.value === detail)?.click(),
    );
    this.callSwitches = [
      checkbox("Runtime frames", heap.allFrames, set("runtime")),
      checkbox("Recursion", false, set("recursion")),
    ];
    this.node = [
      el(
        "section",
        { class: "panel" },
        el(
          "div",
          { class: "controls" },
          metrics,
          heap.hasBase && choice("Comparison", COMPARISONS, "difference", set("comparison")),
        ),
        el(
          "div",
          { class: "controls" },
          searchBox("Search functions and files, or /regex/", (test) => this.search(test)),
          checkbox("Invert", false, set("inverted")),
          this.callSwitches,
          checkbox("Split by line", false, set("byLine")),
          this.unzoom,
          this.matches,
        ),
        this.caption,
        this.flame.node,
      ),
      this.records,
    ];
    this.update();
  }

  get heap() {
    return this.heapOf.get(this.settings.metric);
  }

  numbers() {
    const { metric, comparison } = this.settings;
    const change = this.heap.changes[metric];
    if (!change || comparison === "new") return { values: this.heap.values[metric] };
    if (comparison === "base") return { values: change.base };
    const width = comparison === "changes" ? (now, then) => Math.abs(now - then) : Math.max;
    return { ...change, widths: change.values.map((now, stack) => width(now, change.base[stack])) };
  }

  update() {
    const { heap } = this;
    const { inverted, byLine } = this.settings;
    const metric = heap.metric(this.settings.metric);
    const tree = new StackTree(heap.frames, heap.shownStacks(this.settings), {
      ...this.numbers(),
      inverted,
      byLine,
    });
    const side = inverted ? "below" : "above";
    const noun = heap.ofHolders ? "holders" : "stacks";
    const empty = tree.root.width === 0;
    const changesOnly = tree.base && this.settings.comparison === "changes";
    setChildren(
      this.caption,
      `${metric.label}: ${metric.help}. `,
      this.hasBase && !heap.changes[metric.key] && "The base profile does not have this metric. ",
      empty && el("b", {}, changesOnly ? "No stack changed." : "It is zero for every stack."),
      !empty && heap.ofHolders && `Holders are ${side} the blocks that they keep alive. `,
      !empty && !heap.ofHolders && `Callers are ${side} the functions that they call. `,
      !empty &&
        tree.base && [swatch("var(--flame-grew)"), " grew ", swatch("var(--flame-shrank)"), " shrank"],
    );
    this.flame.node.hidden = empty;
    for (const each of this.callSwitches) each.hidden = Boolean(heap.ofHolders);
    this.flame.marked = null;
    this.flame.show(tree, { unit: metric.unit, title: `${changesOnly ? "changed" : "all"} ${noun}` });
    if (this.test) this.search(this.test);
  }

  search(test) {
    this.test = test;
    this.flame.mark(test && this.heap.frames.matching(test));
    this.countMatches();
  }

  countMatches() {
    const { marked, tree, unit } = this.flame;
    const sum = marked && tree.valueIncluding(tree.root, marked);
    this.matches.textContent = marked
      ? `Matches: ${formatAmount(sum, unit)}, ${formatShare(sum, tree.root.value)}`
      : "";
  }

  showStacks(node) {
    const { tree, unit } = this.flame;
    const size = (stack) =>
      tree.base ? Math.abs(tree.values[stack] - tree.base[stack]) : tree.values[stack];
    const entry = (stack) => {
      const amount = tree.base
        ? changeBadge(tree.values[stack] - tree.base[stack], unit)
        : formatAmount(size(stack), unit);
      return stackRecord(this.heap, stack, { amount, share: size(stack) / node.width });
    };
    const stacks = node.stacks.filter(size).sort((a, b) => size(b) - size(a));
    const title = `Largest ${tree.base ? "changes" : this.heap.ofHolders ? "holdings" : "stacks"}${node.parent ? ` through ${tree.frames.name(node.frame)}` : ""}`;
    const list = el("div");
    this.unzoom.disabled = !node.parent;
    setChildren(
      this.records,
      stacks.length > 0 && panel(title, null, list, inBatches(stacks, 10, list, entry)),
    );
  }
}
