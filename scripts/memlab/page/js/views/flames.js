// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph tab: any metric, top-down or inverted, alone or against a base profile.

const COMPARISONS = [
  { key: "difference", label: "Difference", help: "Everything in either profile; red grew and blue shrank" },
  { key: "changes", label: "Changes only", help: "Width is how much each stack changed" },
  { key: "new", label: "This profile" },
  { key: "base", label: "Base" },
];

const ALL_FRAMES_HELP = "Also the frames of the libraries that allocate for the program, and of the runtime";

addView({
  id: "flame",
  title: "Flame graph",
  order: 20,
  applies: (heap) => heap.metrics.length > 0,
  render: (heap) => new FlameView(heap).node,
});

class FlameView {
  constructor(heap) {
    // Holder paths, page faults and CPU time have stacks of their own, but are offered beside the heap's metrics.
    const faults = heap === heap.family[0] && heap.family.find((other) => other.metric("faults"));
    this.heapOf = new Map(heap.metrics.map(({ key }) => [key, heap]));
    if (heap.retained) this.heapOf.set("retained", heap.retained);
    if (faults) this.heapOf.set("faults", faults);
    if (heap.cpu) this.heapOf.set("cpu", heap.cpu);
    this.metrics = [...this.heapOf].map(([key, owner]) => owner.metric(key));
    this.allFrames = heap.allFrames;
    this.hasBase = heap.hasBase;
    this.matches = el("span", { class: "note", id: "matches", "aria-live": "polite" });
    this.caption = note();
    this.records = el("div", { id: "zoomed" });
    this.unzoom = button("Reset zoom", () => this.flame.zoom(this.flame.tree.root));
    this.flame = new FlameGraph((node) => this.showStacks(node));
    const update = () => this.update();
    // A zoom is a path of boxes, which means something else once the boxes do.
    const reshape = () => {
      address.set({ zoom: null });
      this.update();
    };
    this.callSwitches = [
      checkbox("All frames", "all-frames", { byDefault: heap.allFrames, help: ALL_FRAMES_HELP }, reshape),
      checkbox("Recursion", "recursion", { help: "A box for each call of a function to itself" }, reshape),
    ];
    this.node = [
      el(
        "section",
        { class: "panel" },
        el(
          "div",
          { class: "controls" },
          choice("Metric", "metric", this.metrics, update),
          heap.hasBase && choice("Comparison", "show", COMPARISONS, update),
        ),
        el(
          "div",
          { class: "controls" },
          searchBox("Search functions and files, or /regex/", () => this.search()),
          checkbox("Invert", "invert", { help: "Start from the function that allocates" }, reshape),
          this.callSwitches,
          checkbox("Split by line", "by-line", { help: "Keep a function's call sites apart" }, reshape),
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

  get settings() {
    return {
      metric: chosen("metric", this.metrics),
      comparison: chosen("show", COMPARISONS),
      inverted: isChecked("invert"),
      allFrames: isChecked("all-frames", this.allFrames),
      recursion: isChecked("recursion"),
      byLine: isChecked("by-line"),
    };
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
      this.hasBase && !heap.changes[metric.key] && "This metric is not compared with the base. ",
      empty && el("b", {}, changesOnly ? "No stack changed." : "It is zero for every stack."),
      !empty && heap.ofHolders && `Holders are ${side} the blocks that they keep alive. `,
      !empty && !heap.ofHolders && `Callers are ${side} the functions that they call. `,
      tree.root.stacks.some((stack) => heap.isCut(stack)) &&
        `“${heap.frames.name(heap.frames.cut)}” stands for callers that were not recorded. `,
      !empty &&
        tree.base && [swatch("var(--flame-grew)"), " grew ", swatch("var(--flame-shrank)"), " shrank"],
    );
    this.flame.node.hidden = empty;
    for (const each of this.callSwitches) each.hidden = Boolean(heap.ofHolders);
    if (heap.ofCpu) this.callSwitches[0].hidden = true; // time in a library always counts there
    const title = `${changesOnly ? "changed" : "all"} ${noun}`;
    this.flame.show(tree, { unit: metric.unit, title, matches: heap.matches() });
  }

  search() {
    this.flame.mark(this.heap.matches());
    this.showStacks(this.flame.zoomed);
  }

  /** Of the whole graph, whatever the zoom. Each stack counts once. */
  countMatches() {
    const { matches, tree, unit } = this.flame;
    if (!matches) return setChildren(this.matches);
    const stacks = tree.root.stacks.filter((stack) => matches.inStack(stack));
    const sum = sumOf(tree.values, stacks);
    const isShown = (stack) => tree.stacks.of(stack).some((frame) => matches.frames[frame]);
    setChildren(
      this.matches,
      stacks.length === 0
        ? "No stack in this graph matches"
        : [
            `Matches: ${formatInFull(sum, unit)}, ${formatShare(sum, tree.root.value)}`,
            tree.base && [", ", changeBadge(sum - sumOf(tree.base, stacks), unit)],
            !stacks.every(isShown) && ". Where the match is not drawn, its caller is marked",
          ],
    );
  }

  showStacks(node) {
    const { tree, unit, matches } = this.flame;
    this.countMatches();
    const size = (stack) =>
      tree.base ? Math.abs(tree.values[stack] - tree.base[stack]) : tree.values[stack];
    const entry = (stack) => {
      const amount = tree.base
        ? changeBadge(tree.values[stack] - tree.base[stack], unit)
        : amountText(size(stack), unit);
      return stackRecord("stack", this.heap, stack, { amount, share: size(stack) / node.width });
    };
    const stacks = node.stacks
      .filter((stack) => size(stack) && (matches?.inStack(stack) ?? true))
      .sort((a, b) => size(b) - size(a));
    const title = `Largest ${matches ? "matching " : ""}${tree.base ? "changes" : this.heap.ofHolders ? "holdings" : "stacks"}${node.parent ? ` through ${tree.frames.name(node.frame)}` : ""}`;
    this.unzoom.disabled = !node.parent;
    setChildren(
      this.records,
      stacks.length > 0 && panel(title, null, batchedList("stack", stacks, 10, entry)),
    );
  }
}
