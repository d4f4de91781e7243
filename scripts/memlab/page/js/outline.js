// SPDX-License-Identifier: GPL-2.0-or-later
// A tree of rows that open and close, by mouse and by keyboard. One row is always selected.

class Outline {
  /**
   * A node has `parent`, `children` and `depth`. `cells(node, twisty)` fills its row. `onMove` hears of each change
   * of the selection or of what is open.
   */
  constructor(name, roots, cells, onSelect, onMove) {
    Object.assign(this, { roots, cells, onSelect, onMove, opened: new Set(), rows: new Map(), kept: null });
    this.node = el("div", { class: "outline", role: "tree", "aria-label": name });
    onKeys(this.node, {
      ArrowUp: () => this.step(-1),
      ArrowDown: () => this.step(1),
      PageUp: () => this.step(-10),
      PageDown: () => this.step(10),
      Home: () => this.step(-Infinity),
      End: () => this.step(Infinity),
      ArrowRight: () =>
        this.opened.has(this.selected) ? this.goTo(this.below(this.selected)[0]) : this.toggle(this.selected),
      ArrowLeft: () =>
        this.isOpen(this.selected) ? this.toggle(this.selected) : this.goTo(this.selected.parent),
      Enter: () => this.toggle(this.selected),
      " ": () => this.toggle(this.selected),
      "*": () => this.openAll(this.selected),
    });
  }

  /** The children on show, or for null the roots. */
  below(node) {
    return (node?.children ?? this.roots).filter((child) => this.kept?.has(child) ?? true);
  }

  isOpen(node) {
    return this.opened.has(node) && this.below(node).length > 0;
  }

  openAbove(node) {
    for (let above = node.parent; above; above = above.parent) this.opened.add(above);
  }

  openAll(node) {
    const pending = [node];
    for (const each of pending) {
      this.opened.add(each);
      pending.push(...each.children);
    }
    this.draw();
    this.goTo(node);
  }

  toggle(node) {
    if (!this.opened.delete(node)) this.opened.add(node);
    this.draw();
    this.goTo(node);
  }

  /** Shows only these nodes and the way to them; null shows all. */
  keep(nodes) {
    this.matches = new Set(nodes);
    this.kept = nodes && new Set();
    for (const node of nodes ?? []) {
      this.openAbove(node);
      for (let above = node; above; above = above.parent) this.kept.add(above);
    }
    const pending = [...this.matches];
    for (const node of pending) pending.push(...node.children.filter((child) => !this.matches.has(child)));
    for (const node of pending) this.kept.add(node);
  }

  reveal(node) {
    this.openAbove(node);
    this.draw();
    this.goTo(node);
  }

  draw() {
    this.shown = [];
    for (const pending = this.below(null).reverse(); pending.length > 0;) {
      const node = pending.pop();
      this.shown.push(node);
      if (this.opened.has(node)) pending.push(...this.below(node).reverse());
    }
    for (const node of this.shown) {
      if (!this.rows.has(node)) this.rows.set(node, this.newRow(node));
      const row = this.rows.get(node);
      row.ariaExpanded = this.below(node).length > 0 ? this.opened.has(node) : null;
      row.classList.toggle("match", Boolean(this.matches?.has(node)));
    }
    setChildren(
      this.node,
      this.shown.map((node) => this.rows.get(node)),
      this.shown.length === 0 && note("Nothing matches."),
    );
  }

  newRow(node) {
    const twisty = el("span", { class: "twisty", style: `--depth:${node.depth}`, "aria-hidden": "true" });
    // A click opens a row, but closes it only on its arrow or when it was selected already.
    const onclick = ({ target }) =>
      target === twisty || node === this.selected || !this.opened.has(node)
        ? this.toggle(node)
        : this.goTo(node);
    return el(
      "div",
      { role: "treeitem", tabindex: -1, "aria-level": node.depth + 1, onclick },
      this.cells(node, twisty),
    );
  }

  step(count) {
    const index = this.shown.indexOf(this.selected) + count;
    this.goTo(this.shown[Math.max(0, Math.min(index, this.shown.length - 1))]);
  }

  goTo(node) {
    if (!node) return;
    this.select(node);
    this.rows.get(node).focus();
    this.onMove();
  }

  select(node) {
    if (node === this.selected) return;
    if (this.selected) fill(this.rows.get(this.selected), { tabindex: -1, "aria-selected": "false" }, []);
    this.selected = node;
    if (!this.rows.has(node)) this.rows.set(node, this.newRow(node));
    fill(this.rows.get(node), { tabindex: 0, "aria-selected": "true" }, []);
    this.onSelect(node);
  }
}
