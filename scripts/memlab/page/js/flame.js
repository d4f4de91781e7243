// SPDX-License-Identifier: GPL-2.0-or-later
// A flame graph that grows downwards, with zoom, search marks and keyboard control.

const ROW_PIXELS = 21;
const NARROWEST_PIXELS = 2;
const NARROWEST_LABEL_PIXELS = 26;
const LETTER_PIXELS = 6.2;
const MOST_BOXES = 6000;

class FlameGraph {
  /** `onZoom` hears of the node that fills the width, whenever that changes. */
  constructor(onZoom = () => {}) {
    this.onZoom = onZoom;
    this.matches = null;
    this.boxes = new Map();
    this.nodes = new WeakMap();
    this.graph = el("div", {
      class: "flame",
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Backspace zooms out, Escape shows all.",
      onclick: (event) => this.nodes.has(event.target) && this.zoom(this.nodes.get(event.target)),
      onmousemove: (event) => this.hover(event),
      onmouseleave: () => tooltip.hide(),
    });
    this.status = el("p", { class: "status", "aria-live": "polite" });
    this.node = el("div", {}, this.status, this.graph);
    onWidthChange(this.graph, () => this.draw());
    onKeys(this.graph, {
      ArrowUp: () => this.moveTo(this.cursor.parent),
      ArrowDown: () => this.moveTo(this.tree.children(this.cursor).find((child) => this.boxes.has(child))),
      ArrowLeft: () => this.moveTo(this.neighbour(-1)),
      ArrowRight: () => this.moveTo(this.neighbour(1)),
      Enter: () => this.zoom(this.cursor),
      Backspace: () => this.zoom(this.zoomed.parent ?? this.zoomed),
      Escape: () => this.zoom(this.tree.root),
    });
  }

  /** Shares are of `total`. With a base in the tree, colour shows the change. The zoom stays if it can. */
  show(tree, { unit, title, total = tree.root.value, matches = null }) {
    Object.assign(this, { tree, unit, title, total, matches });
    this.zoom(tree.follow(address.numbers("zoom")));
  }

  mark(matches) {
    this.matches = matches;
    this.draw();
  }

  zoom(node) {
    this.zoomed = this.cursor = node;
    address.set({ zoom: this.tree.pathTo(node).join(".") });
    tooltip.hide();
    this.draw();
    this.onZoom(node);
  }

  draw() {
    const pixels = this.graph.clientWidth;
    this.boxes = new Map();
    if (!this.tree || !pixels) return;
    for (let above = this.zoomed.parent; above; above = above.parent) this.place(above, 0, pixels, true);
    const scale = pixels / this.zoomed.width;
    let row = [[this.zoomed, 0, pixels]];
    let rows = this.zoomed.depth;
    const slivers = [];
    for (; row.length > 0; rows++) {
      // A bushy tree gives up its slivers, so that drawing stays quick.
      const narrowest = this.boxes.size < MOST_BOXES ? NARROWEST_PIXELS : NARROWEST_LABEL_PIXELS;
      const next = [];
      for (let [node, left, width] of row) {
        this.place(node, left, width, false);
        for (const child of this.tree.children(node)) {
          if (child.width * scale < narrowest) {
            slivers.push(this.sliverBox(node, child, left, scale));
            break;
          }
          next.push([child, left, child.width * scale]);
          left += child.width * scale;
        }
      }
      row = next;
    }
    const drawn = document.createDocumentFragment();
    for (const box of this.boxes.values()) drawn.append(box);
    setChildren(this.graph, drawn, slivers);
    this.graph.style.height = `${(rows + (slivers.some(Boolean) ? 1 : 0)) * ROW_PIXELS}px`;
    this.setCursor(this.boxes.has(this.cursor) ? this.cursor : this.zoomed);
  }

  place(node, left, width, outside) {
    const box = document.createElement("div");
    box.style.cssText = `left:${left}px;top:${node.depth * ROW_PIXELS}px;width:${width - 1}px;--fill:${this.colour(node)}`;
    if (outside) box.classList.add("outside");
    if (this.matches && node.parent) {
      const share = this.tree.matchingShare(node, this.matches);
      box.classList.add(share > 0 ? "match" : "mismatch");
      if (share > 0) box.style.setProperty("--share", `${100 * share}%`);
    }
    if (width >= NARROWEST_LABEL_PIXELS) {
      const label = this.label(node, width);
      box.append(el("span", {}, label));
      if (width >= (label.length + 13) * LETTER_PIXELS) box.append(el("span", {}, this.shortAmount(node)));
    }
    this.boxes.set(node, box);
    this.nodes.set(box, node);
  }

  /** One box for the children from `first` on. A gap there would pass for the parent's own memory. */
  sliverBox(parent, first, left, scale) {
    const rest = parent.children.slice(parent.children.indexOf(first));
    const width = scale * rest.reduce((sum, child) => sum + child.width, 0);
    if (width < 2 * NARROWEST_PIXELS) return null;
    const text = `${formatCount(rest.length)} smaller`;
    const style = `left:${left}px;top:${first.depth * ROW_PIXELS}px;width:${width - 1}px`;
    return el(
      "div",
      { class: "slivers", style, title: `${text} functions, too narrow to draw` },
      width >= 80 && el("span", {}, text),
    );
  }

  /** Outer namespaces go first when room is short, as they tell the least. */
  label(node, width) {
    const { frames, byLine } = this.tree;
    if (!node.parent) return this.title;
    const scopes = frames.name(node.frame).split("::");
    while (scopes.length > 1 && scopes.join("::").length * LETTER_PIXELS > width) scopes.shift();
    return scopes.join("::") + (byLine ? ` ${frames.place(node.frame)}` : "");
  }

  shortAmount(node) {
    return this.tree.base
      ? formatChange(node.value - node.base, this.unit)
      : formatAmount(node.value, this.unit);
  }

  colour(node) {
    const { frames, base } = this.tree;
    if (base) {
      const change = (node.value - node.base) / Math.max(node.value, node.base, 1);
      const strength = change ? Math.round(25 + 75 * Math.abs(change)) : 0;
      return `color-mix(in srgb, var(${change > 0 ? "--flame-grew" : "--flame-shrank"}) ${strength}%, var(--flame-plain))`;
    }
    if (!node.parent || frames.isCut(node.frame)) return "var(--flame-plain)";
    let hash = 0;
    for (const character of frames.name(node.frame).slice(0, 40))
      hash = (hash * 31 + character.charCodeAt(0)) % 9973;
    return frames.own[node.frame]
      ? `hsl(${14 + (hash % 34)} var(--flame-own))`
      : `hsl(${195 + (hash % 30)} var(--flame-library))`;
  }

  amounts(node) {
    const { value, base } = node;
    if (!this.tree.base) return `${formatInFull(value, this.unit)}, ${formatShare(value, this.total)}`;
    const change = formatChange(value - base, this.unit, formatExact);
    return `${formatAmount(base, this.unit)} → ${formatAmount(value, this.unit)} (${change})`;
  }

  location(node) {
    const place = node.parent ? this.tree.frames.place(node.frame) : "";
    return node.manyLines ? place.replace(/:\d+$/, "") : place;
  }

  hover(event) {
    const node = this.nodes.get(event.target);
    if (!node) return tooltip.hide();
    tooltip.show(
      event,
      el(
        "div",
        { class: "name" },
        node.parent ? this.tree.frames.fullName(node.frame).slice(0, 500) : this.title,
      ),
      el("div", { class: "place" }, this.location(node)),
      el("b", {}, this.amounts(node)),
      ` in ${plural(node.stacks.length, "stack")}`,
    );
  }

  /** Boxes are kept row by row from left to right. */
  neighbour(step) {
    const row = [...this.boxes.keys()].filter((node) => node.depth === this.cursor.depth);
    return row[row.indexOf(this.cursor) + step];
  }

  moveTo(node) {
    if (!this.boxes.has(node)) return;
    this.setCursor(node);
    this.boxes.get(node).scrollIntoView({ block: "nearest" });
  }

  setCursor(node) {
    this.boxes.get(this.cursor)?.classList.remove("cursor");
    this.cursor = node;
    this.boxes.get(node).classList.add("cursor");
    const name = node.parent ? this.tree.frames.name(node.frame) : this.title;
    setChildren(
      this.status,
      el("b", {}, this.amounts(node)),
      " ",
      el("span", { class: "name" }, name),
      " ",
      el("span", { class: "place" }, this.location(node)),
    );
  }
}
