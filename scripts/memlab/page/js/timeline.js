// SPDX-License-Identifier: GPL-2.0-or-later
// The heap over time as stacked bands, one for each of the largest allocation sites.

const BAND_COUNT = 8;
const SNAPSHOT_PIXELS = 6;
const PEAK_REACH_PIXELS = 3;
const PLOT = { height: 280, top: 26, right: 14, bottom: 26, left: 64 };

class Timeline {
  /** `onSelect` hears of the chosen point. Only points whose stacks were recorded can be chosen. */
  constructor(heap, onSelect) {
    Object.assign(this, { heap, onSelect, points: heap.timeline, clock: chosen("clock", heap.clocks) });
    this.peak = this.points.find((point) => point.peak);
    if (this.peak) this.peak.top ??= this.stacksAt(this.peak);
    const detailed = this.points.filter((point) => point.top);
    this.choosable = detailed.length > 0 ? detailed : this.points;
    this.findBands(detailed);
    this.runs = runsWithStacks(this.points);
    const [from, to] = address.numbers("range");
    this.range = from < to ? [from, to] : null;

    this.chart = el("div", {
      class: "timeline",
      tabindex: 0,
      role: "slider",
      "aria-label": "Moment on the heap timeline. P goes to the peak; plus and minus zoom.",
      "aria-valuemin": 0,
      "aria-valuemax": this.choosable.length - 1,
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: () => this.endDrag(),
      onpointerleave: () => this.leave(),
      ondblclick: () => this.setRange(null),
    });
    this.unzoom = fill(
      button("Whole run", () => this.setRange(null)),
      { hidden: !this.range },
      [],
    );
    this.node = el("div", {}, this.chart, this.legend());
    onWidthChange(this.chart, () => this.draw());
    onKeys(this.chart, {
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      PageUp: () => this.step(-10),
      PageDown: () => this.step(10),
      Home: () => this.step(-Infinity),
      End: () => this.step(Infinity),
      p: () => this.selectPeak(),
      "+": () => this.zoomBy(0.5),
      "-": () => this.zoomBy(2),
      Escape: () => this.setRange(null),
    });
  }

  /** [stack, bytes], largest first. The peak is known for every stack, other moments only for the large ones. */
  stacksAt(point) {
    if (point.peak) return this.heap.ranked("peak").map((stack) => [stack, this.heap.value("peak", stack)]);
    return [...(point.top ?? [])].sort((a, b) => b[1] - a[1]);
  }

  bySite(stacks) {
    const bytes = new Map();
    for (const [stack, held] of stacks)
      bytes.set(this.siteOf(stack), (bytes.get(this.siteOf(stack)) ?? 0) + held);
    return bytes;
  }

  /**
   * A band is a source line, as many stacks may lead to one. Those that ever held the most get a colour.
   * Bands have only the large stacks at the peak too, or they would seem to rise before it and fall after it.
   */
  findBands(detailed) {
    const highest = new Map();
    this.bytesBySite = new Map(detailed.map((point) => [point, this.bySite(point.top)]));
    for (const bytes of this.bytesBySite.values())
      for (const [site, held] of bytes) highest.set(site, Math.max(highest.get(site) ?? 0, held));
    this.bands = [...highest.keys()].sort((a, b) => highest.get(b) - highest.get(a)).slice(0, BAND_COUNT);
  }

  siteOf(stack) {
    return this.heap.frames.sourceLines[this.heap.sites[stack]];
  }

  colourOf(site) {
    return this.bands.includes(site) ? `var(--band-${this.bands.indexOf(site)})` : "var(--band-rest)";
  }

  legend() {
    const entry = (site) => el("li", {}, swatch(this.colourOf(site)), frameLabel(this.heap.frames, site));
    return el(
      "ul",
      { class: "legend" },
      this.bands.map(entry),
      this.bands.length > 0 && el("li", {}, swatch("var(--band-rest)"), "everything else"),
      this.points.some(lacksStacks) && el("li", {}, swatch("var(--band-unknown)"), "no stacks were recorded"),
    );
  }

  setClock(clock) {
    this.clock = clock;
    this.setRange(null);
  }

  setRange(range) {
    this.range = range && [Math.floor(range[0]), Math.ceil(range[1])];
    address.set({ range: this.range?.join("-") }, { gradual: true });
    this.unzoom.hidden = !range;
    this.draw();
  }

  get end() {
    return Math.max(this.points.at(-1)[this.clock], 1);
  }

  get shown() {
    return this.range ?? [0, this.end];
  }

  zoomBy(factor) {
    const span = Math.max((this.shown[1] - this.shown[0]) * factor, 1);
    const from = Math.max(0, Math.min(this.selected[this.clock] - span / 2, this.end - span));
    this.setRange(span < this.end ? [from, from + span] : null);
  }

  step(count) {
    const index = this.choosable.indexOf(this.selected) + count;
    this.select(this.choosable[Math.max(0, Math.min(index, this.choosable.length - 1))]);
  }

  get highest() {
    return this.peak ?? this.choosable.reduce((best, point) => (point.live > best.live ? point : best));
  }

  selectPeak() {
    this.select(this.highest);
  }

  /** The point that the address names, or else the peak. */
  selectFirst() {
    const point = this.points[address.numbers("at")[0]];
    this.show(this.choosable.includes(point) ? point : this.highest);
  }

  select(point) {
    address.set({ at: point !== this.highest && this.points.indexOf(point) }, { gradual: true });
    this.show(point);
    if (point[this.clock] < this.shown[0] || point[this.clock] > this.shown[1]) this.zoomBy(1);
  }

  show(point) {
    this.selected = point;
    this.chart.setAttribute("aria-valuenow", this.choosable.indexOf(point));
    this.chart.setAttribute("aria-valuetext", this.describe(point));
    this.draw();
    this.onSelect(point);
  }

  describe(point) {
    const unit = { instructions: " instructions", bytes: " of heap traffic" }[this.clock] ?? "";
    const blocks = point.blocks
      ? ` in ${plural(point.blocks, this.heap.metric("faults") ? "page" : "block")}`
      : "";
    return `${formatInFull(point.live)}${blocks} after ${formatTime(point[this.clock], this.clock)}${unit}`;
  }

  draw() {
    const width = this.chart.clientWidth;
    if (!width) return;
    const [from, to] = this.shown;
    const floor = PLOT.height - PLOT.bottom;
    const highest = this.points.reduce((most, point) => Math.max(most, point.live), 1);
    this.plotWidth = width - PLOT.left - PLOT.right;
    this.xAt = (time) => PLOT.left + ((time - from) / (to - from)) * this.plotWidth;
    this.x = (point) => this.xAt(point[this.clock]);
    this.y = (bytes) => floor - (bytes / highest) * (floor - PLOT.top);
    this.guide = svg("line", { class: "guide", y1: PLOT.top, y2: floor, visibility: "hidden" });
    this.brush = svg("rect", { class: "brush", y: PLOT.top, height: floor - PLOT.top, width: 0 });

    const outline = this.area(this.points, (point) => point.live);
    const visible = svg("rect", { x: PLOT.left, width: this.plotWidth, height: PLOT.height });
    setChildren(
      this.chart,
      svg(
        "svg",
        { width, height: PLOT.height, "aria-hidden": "true" },
        svg("clipPath", { id: "plot" }, visible),
        this.axes(highest),
        svg(
          "g",
          { "clip-path": "url(#plot)" },
          svg("polygon", { class: "total", points: outline }),
          this.runs.map((run) => this.drawRun(run)),
        ),
        this.marks(),
        this.guide,
        this.brush,
      ),
    );
  }

  /** A lone point has no width of its own, so it becomes a column. */
  area(points, height) {
    const corners = points.map((point) => [this.x(point), this.y(height(point))]);
    const [[left], [right]] = [corners[0], corners.at(-1)];
    const spread = Math.max(0, SNAPSHOT_PIXELS - (right - left)) / 2;
    const outline = [
      [left - spread, this.y(0)],
      [left - spread, corners[0][1]],
      ...corners,
      [right + spread, corners.at(-1)[1]],
      [right + spread, this.y(0)],
    ];
    return outline.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
  }

  /** Each band reaches down to the axis, and the lower ones are painted over it. */
  drawRun(run) {
    const stacked = new Map(run.map((point) => [point, 0]));
    const band = (site) => {
      for (const [point, below] of stacked)
        stacked.set(point, below + (this.bytesBySite.get(point)?.get(site) ?? 0));
      const points = this.area(run, (point) => stacked.get(point));
      return svg("polygon", { class: "band", points, style: `fill:${this.colourOf(site)}` });
    };
    return [
      svg("polygon", { class: "rest", points: this.area(run, (point) => point.live) }),
      this.bands.map(band).reverse(),
    ];
  }

  axes(highest) {
    const right = PLOT.left + this.plotWidth;
    const level = (bytes) => [
      svg("line", { class: "grid", x1: PLOT.left, x2: right, y1: this.y(bytes), y2: this.y(bytes) }),
      svg("text", { x: PLOT.left - 8, y: this.y(bytes) + 4, "text-anchor": "end" }, formatRoundBytes(bytes)),
    ];
    const moment = ([time, text]) => {
      const anchor = this.xAt(time) > right - 14 ? "end" : "middle";
      return svg("text", { x: this.xAt(time), y: PLOT.height - 6, "text-anchor": anchor }, text);
    };
    return [
      ticks(0, highest, 5, "bytes").map(level),
      timeTicks(...this.shown, this.plotWidth / 110, this.clock).map(moment),
    ];
  }

  marks() {
    const inView = (point) =>
      point && point[this.clock] >= this.shown[0] && point[this.clock] <= this.shown[1];
    const upright = (point, name, y1, y2) =>
      svg("line", { class: name, x1: this.x(point), x2: this.x(point), y1, y2 });
    const marks = [];
    if (inView(this.selected)) marks.push(upright(this.selected, "selected", PLOT.top - 4, this.y(0)));
    if (inView(this.peak)) {
      const [x, y] = [this.x(this.peak), this.y(this.peak.live)];
      const label = { x: Math.max(PLOT.left + 50, Math.min(x, PLOT.left + this.plotWidth - 40)), y: y - 11 };
      marks.push(
        svg("circle", { class: "peak", cx: x, cy: y, r: 4.5 }),
        svg(
          "text",
          { class: "peak", ...label, "text-anchor": "middle" },
          `peak ${formatBytes(this.peak.live)}`,
        ),
      );
    }
    return marks;
  }

  pointerX(event) {
    const x = event.clientX - this.chart.getBoundingClientRect().left;
    return Math.max(PLOT.left, Math.min(x, PLOT.left + this.plotWidth));
  }

  /** The peak attracts from its dot and its label, or it could not be hit among its neighbours. */
  pointedAt(event) {
    const isHit = (mark) => {
      const { left, right, top, bottom } = mark.getBoundingClientRect();
      const within = (at, from, to) => at >= from - PEAK_REACH_PIXELS && at <= to + PEAK_REACH_PIXELS;
      return within(event.clientX, left, right) && within(event.clientY, top, bottom);
    };
    if ([...this.chart.querySelectorAll(".peak")].some(isHit)) return this.peak;
    const x = this.pointerX(event);
    const distance = (point) => Math.abs(this.x(point) - x) - (point.peak ? PEAK_REACH_PIXELS : 0);
    return this.choosable.reduce((best, point) => (distance(point) < distance(best) ? point : best));
  }

  press(event) {
    if (event.button !== 0) return;
    this.dragFrom = this.pointerX(event);
    this.chart.setPointerCapture(event.pointerId);
  }

  move(event) {
    if (!this.guide) return;
    const x = this.pointerX(event);
    if (this.dragFrom)
      fill(this.brush, { x: Math.min(x, this.dragFrom), width: Math.abs(x - this.dragFrom) }, []);
    const point = this.pointedAt(event);
    fill(this.guide, { x1: this.x(point), x2: this.x(point), visibility: "visible" }, []);
    const bytes = point.peak
      ? (this.atPeak ??= this.bySite(this.stacksAt(point)))
      : this.bySite(point.top ?? []);
    const isPartial = !point.peak && [...bytes.values()].reduce((sum, each) => sum + each, 0) < point.live;
    const entry = (site) =>
      el(
        "div",
        { class: "entry" },
        swatch(this.colourOf(site)),
        frameLabel(this.heap.frames, site),
        el("b", {}, formatExact(bytes.get(site), "bytes")),
      );
    tooltip.show(
      event,
      el("b", {}, this.describe(point)),
      this.bands
        .filter((site) => bytes.has(site))
        .map(entry)
        .reverse(),
      isPartial && bytes.size > 0 && note("A line's small stacks are not counted"),
    );
  }

  release(event) {
    const [start, end] = [this.dragFrom, this.pointerX(event)];
    if (!start) return;
    this.endDrag();
    if (Math.abs(end - start) < 6) return this.select(this.pointedAt(event));
    const [from, to] = this.shown;
    const time = (x) => from + ((x - PLOT.left) / this.plotWidth) * (to - from);
    const first = time(Math.min(start, end));
    this.setRange([first, Math.max(time(Math.max(start, end)), first + 1)]);
  }

  endDrag() {
    this.dragFrom = null;
    this.brush.setAttribute("width", 0);
  }

  leave() {
    tooltip.hide();
    this.guide?.setAttribute("visibility", "hidden");
  }
}

/** An empty heap needs no stacks to be known. */
function lacksStacks(point) {
  return !point.top && point.live > 0;
}

/** Neighbouring points whose stacks are known. Nothing is known of the bands between two such runs. */
function runsWithStacks(points) {
  const runs = [[]];
  for (const point of points) {
    if (lacksStacks(point)) runs.push([]);
    else runs.at(-1).push(point);
  }
  return runs.filter((run) => run.some((point) => point.live > 0));
}

function swatch(colour) {
  return el("span", { class: "swatch", style: `background:${colour}` });
}
