// SPDX-License-Identifier: GPL-2.0-or-later
// Sizes over a series of checkpoints: a line chart, and a small picture of one line.

const LINES_HEIGHT = 230;
const MOST_DOTS = 40;

class LineChart {
  /** A moment is {ms, name}; a line is {label, values, colour, dashed}. */
  constructor(moments, lines, format) {
    Object.assign(this, { moments, lines, format, at: moments.length - 1 });
    this.node = el("div", {
      class: "timeline lines",
      tabindex: 0,
      role: "slider",
      "aria-label": "Checkpoint",
      "aria-valuemin": 0,
      "aria-valuemax": moments.length - 1,
      "aria-valuenow": this.at,
      onpointermove: (event) => this.hover(event),
      onpointerleave: () => this.leave(),
      onblur: () => this.leave(),
    });
    onWidthChange(this.node, () => this.draw());
    onKeys(this.node, {
      ArrowLeft: () => this.show(this.at - 1),
      ArrowRight: () => this.show(this.at + 1),
      Home: () => this.show(0),
      End: () => this.show(Infinity),
      Escape: () => this.leave(),
    });
  }

  draw() {
    const width = this.node.clientWidth;
    const [from, to] = [this.moments[0].ms, this.moments.at(-1).ms];
    const [right, floor, top] = [width - PLOT.right, LINES_HEIGHT - PLOT.bottom, 10];
    const highest = Math.max(1, ...this.lines.map(({ values }) => Math.max(...values)));
    const x = (ms) => PLOT.left + ((ms - from) / (to - from || 1)) * (right - PLOT.left);
    const y = (bytes) => floor - (bytes / highest) * (floor - top);
    this.xs = this.moments.map(({ ms }) => x(ms));
    this.guide = svg("line", { class: "guide", y1: top, y2: floor, visibility: "hidden" });
    const level = (bytes) => [
      svg("line", { class: "grid", x1: PLOT.left, x2: right, y1: y(bytes), y2: y(bytes) }),
      svg("text", { x: PLOT.left - 8, y: y(bytes) + 4, "text-anchor": "end" }, formatRoundBytes(bytes)),
    ];
    const time = ([ms, text]) =>
      svg(
        "text",
        { x: x(ms), y: LINES_HEIGHT - 6, "text-anchor": x(ms) > right - 14 ? "end" : "middle" },
        text,
      );
    const line = ({ values, colour, dashed }) =>
      svg(
        "g",
        { class: dashed ? "line dashed" : "line", style: `color:${colour}` },
        svg("polyline", { points: values.map((bytes, i) => `${this.xs[i]},${y(bytes)}`).join(" ") }),
        !dashed &&
          values.length <= MOST_DOTS &&
          values.map((bytes, i) => svg("circle", { cx: this.xs[i], cy: y(bytes), r: 2.5 })),
      );
    setChildren(
      this.node,
      svg(
        "svg",
        { width, height: LINES_HEIGHT, "aria-hidden": "true" },
        ticks(0, highest, 4, "bytes").map(level),
        timeTicks(from, to, width / 110, "ms").map(time),
        this.lines.map(line).reverse(),
        this.guide,
      ),
    );
  }

  hover(event) {
    if (!this.xs) return;
    const distances = this.xs.map((x) =>
      Math.abs(x + this.node.getBoundingClientRect().left - event.clientX),
    );
    this.show(distances.indexOf(Math.min(...distances)), event);
  }

  show(index, pointer) {
    const at = (this.at = Math.max(0, Math.min(index, this.moments.length - 1)));
    const { left, top } = this.node.getBoundingClientRect();
    const title = `${this.moments[at].name}, after ${formatTime(this.moments[at].ms, "ms")}`;
    const sizes = this.lines.map(({ label, values }) => `${label.name} ${formatBytes(values[at])}`);
    const entry = ({ label, values, colour }) =>
      el("div", { class: "entry" }, swatch(colour), holderLabel(label), el("b", {}, this.format(values[at])));
    fill(this.guide, { x1: this.xs[at], x2: this.xs[at], visibility: "visible" }, []);
    fill(this.node, { "aria-valuenow": at, "aria-valuetext": `${title}: ${sizes.join(", ")}` }, []);
    tooltip.show(
      pointer ?? { clientX: left + this.xs[at], clientY: top },
      el("b", {}, title),
      this.lines.map(entry),
    );
  }

  leave() {
    tooltip.hide();
    this.guide?.setAttribute("visibility", "hidden");
  }
}

/** Scaled to its own range, so that a slow grower shows beside a large heap. */
function sparkline(moments, values, colour) {
  const [from, to] = [moments[0].ms, moments.at(-1).ms];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const point = (bytes, i) =>
    `${(100 * (moments[i].ms - from)) / (to - from || 1)},${19 - (18 * (bytes - least)) / (most - least || 1)}`;
  return svg(
    "svg",
    {
      class: "spark line",
      viewBox: "0 0 100 20",
      preserveAspectRatio: "none",
      style: `color:${colour}`,
      "aria-hidden": "true",
    },
    svg("polyline", { points: values.map(point).join(" ") }),
  );
}
