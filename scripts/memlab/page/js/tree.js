// SPDX-License-Identifier: GPL-2.0-or-later
// The tree behind a flame graph. Children are grouped on demand, so only what is drawn costs time.

class StackTree {
  /**
   * `values` and `base` hold a number for each stack; `widths` decides how much room it gets.
   * `inverted` puts the allocating function at the root; `byLine` keeps a function's call sites apart.
   */
  constructor(frames, stacks, { values, base, widths = values, inverted = false, byLine = false }) {
    Object.assign(this, { frames, stacks, values, base, widths, inverted, byLine });
    this.keys = byLine ? frames.sourceLines : frames.functions;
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

  /** Where the stack has the frame of its node at this depth. */
  position(stack, depth) {
    const { starts } = this.stacks;
    return this.inverted ? starts[stack] + depth - 1 : starts[stack + 1] - depth;
  }

  /** Widest first. */
  children(node) {
    if (node.children) return node.children;
    const { starts, frames } = this.stacks;
    const { keys } = this;
    const groups = new Map();
    for (const stack of node.stacks) {
      if (starts[stack] + node.depth >= starts[stack + 1]) continue;
      const frame = frames[this.position(stack, node.depth + 1)];
      let child = groups.get(keys[frame]);
      if (!child) groups.set(keys[frame], (child = this.newNode(node, frame)));
      else if (child.frame !== frame && this.frames.lines[child.frame] !== this.frames.lines[frame])
        child.manyLines = true;
      this.add(child, stack);
    }
    return (node.children = [...groups.values()].sort((a, b) => b.width - a.width));
  }

  /** The keys that lead from the root to the node. */
  pathTo(node) {
    const keys = [];
    for (; node.parent; node = node.parent) keys.push(this.keys[node.frame]);
    return keys.reverse();
  }

  /** The node at the end of a path, or the last that this tree has of it. */
  follow(keys) {
    let node = this.root;
    for (const key of keys) {
      const child = this.children(node).find(({ frame }) => this.keys[frame] === key);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /** The share of the node's width that matches in its own frame, or in the hidden ones that it stands for. */
  matchingShare(node, matches) {
    let sum = 0;
    for (const stack of node.stacks)
      if (matches.atShown(this.stacks, stack, this.position(stack, node.depth))) sum += this.widths[stack];
    return sum / node.width;
  }
}
