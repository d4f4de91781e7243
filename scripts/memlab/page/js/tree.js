// SPDX-License-Identifier: GPL-2.0-or-later
// The tree behind a flame graph. Children are grouped on demand, so only what is drawn costs time.

class StackTree {
  /**
   * `values` and `base` hold a number for each stack; `widths` decides how much room it gets.
   * `inverted` puts the allocating function at the root; `byLine` keeps a function's call sites apart.
   */
  constructor(frames, stacks, { values, base, widths = values, inverted = false, byLine = false }) {
    Object.assign(this, { frames, stacks, values, base, widths, inverted, byLine });
    this.root = this.newNode(null, -1);
    for (let stack = 0; stack < stacks.count; stack++) if (widths[stack] > 0) this.add(this.root, stack);
  }

  newNode(parent, frame) {
    return { parent, frame, depth: parent ? parent.depth + 1 : 0, stacks: [], value: 0, base: 0, width: 0 };
  }

  add(node, stack) {
    node.stacks.push(stack);
    node.value += this.values[stack];
    node.width += this.widths[stack];
    if (this.base) node.base += this.base[stack];
  }

  /** Widest first. */
  children(node) {
    if (node.children) return node.children;
    const { starts, frames } = this.stacks;
    const keys = this.byLine ? this.frames.sourceLines : this.frames.functions;
    const groups = new Map();
    for (const stack of node.stacks) {
      if (starts[stack] + node.depth >= starts[stack + 1]) continue;
      const frame = frames[this.inverted ? starts[stack] + node.depth : starts[stack + 1] - 1 - node.depth];
      let child = groups.get(keys[frame]);
      if (!child) groups.set(keys[frame], (child = this.newNode(node, frame)));
      else if (child.frame !== frame && this.frames.lines[child.frame] !== this.frames.lines[frame])
        child.manyLines = true;
      this.add(child, stack);
    }
    return (node.children = [...groups.values()].sort((a, b) => b.width - a.width));
  }

  /** The node's value in stacks that have a marked frame, each stack counted once. */
  valueIncluding(node, marked) {
    let sum = 0;
    for (const stack of node.stacks) if (this.stacks.includes(stack, marked)) sum += this.values[stack];
    return sum;
  }
}
