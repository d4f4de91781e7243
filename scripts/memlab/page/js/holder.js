// SPDX-License-Identifier: GPL-2.0-or-later
// Holders (see holders.py): their tree, their labels, lost cycles and interior pointers.

const SMALL_HOLDER_SHARE = 0.005;
const FEWEST_GROUPED = 4;

class Holders {
  constructor(data, growth) {
    Object.assign(this, data);
    const steady = (growth?.holders.series ?? []).filter(
      ({ shape, isRest }) => shape === "steady" && !isRest,
    );
    const rates = new Map(steady.map(({ id, rate }) => [id, rate]));
    this.roots = [];
    for (const [index, node] of this.nodes.entries()) {
      node.parent = this.nodes[node.parent] ?? null;
      Object.assign(node, { index, children: [], rate: rates.get(node.id) });
      (node.parent?.children ?? this.roots).push(node);
    }
    this.roots = withSmallOnesGrouped(this.roots, null, this.total);
    for (const node of this.nodes) node.children = withSmallOnesGrouped(node.children, node, node.retained);
    const pending = [...this.roots];
    this.all = [...this.nodes];
    for (const node of pending) {
      if (node.kind === "group") node.index = this.all.push(node) - 1;
      node.depth = node.parent ? node.parent.depth + 1 : 0;
      pending.push(...node.children);
    }
  }

  /** From its root down. */
  pathTo(node) {
    const path = [];
    for (; node; node = node.parent) if (node.kind !== "group") path.push(node);
    return path.reverse();
  }

  /** The nodes below this one that have the most bytes of their own. */
  largestBelow(node, count) {
    const below = [...node.children];
    for (const each of below) below.push(...each.children);
    return below
      .sort((a, b) => b.bytes - a.bytes)
      .slice(0, count)
      .filter(({ bytes }) => bytes > 0 && bytes >= node.retained / 100);
  }

  /** The address of the node with this id, if the tree has one. */
  linkTo(id) {
    const node = this.nodes.find((each) => each.id === id);
    return node && address.linkTo("holders", { holder: node.index });
  }
}

/** A long tail of small siblings goes behind one row, or it would bury the next large holder. */
function withSmallOnesGrouped(siblings, parent, whole) {
  const isSmall = ({ kind, rate, retained, base }) =>
    kind !== "lost" && !rate && Math.max(retained, base) < SMALL_HOLDER_SHARE * whole;
  const children = siblings.filter(isSmall);
  if (children.length < FEWEST_GROUPED || children.length === siblings.length) return siblings;
  const sum = (field) => children.reduce((total, child) => total + child[field], 0);
  const group = {
    kind: "group",
    label: { name: `${formatCount(children.length)} smaller`, place: "" },
    parent,
    children,
    retained: sum("retained"),
    retainedBlocks: sum("retainedBlocks"),
    base: sum("base"),
    unused: Object.fromEntries(
      ["stale", "unread", "untouched"].map((key) => [
        key,
        children.reduce((total, child) => total + (child.unused[key] ?? 0), 0),
      ]),
    ),
    bytes: 0,
    blocks: 0,
    offset: null,
    frame: null,
    stacks: [],
    sharedBy: [],
    referrers: [],
  };
  for (const child of children) child.parent = group;
  return [...siblings.filter((node) => !isSmall(node)), group];
}

function holderLabel({ name, place, full }) {
  return el(
    "span",
    { class: "frame held", title: full },
    el("span", { class: "name" }, name),
    " ",
    el("span", { class: "place" }, place),
  );
}

/** Where a path from a root ends. */
function holderTrail(labels) {
  return (
    labels.length > 0 &&
    el("span", { class: "place trail way" }, labels.length > 1 && "→ … ", `→ ${labels.at(-1).name}`)
  );
}

function cyclesPanel({ cycles }) {
  const step = ({ label, offset, repeats }) =>
    el(
      "li",
      {},
      holderLabel(label),
      repeats > 1 && el("span", { class: "tag" }, `× ${formatCount(repeats)}`),
      el("div", { class: "place" }, `↓ pointer at offset ${formatCount(offset)}`),
    );
  const cycle = ({ copies, bytes, blocks, links, truncated, path }) =>
    el(
      "article",
      { class: "cycle" },
      el(
        "p",
        {},
        el("b", {}, amountText(bytes)),
        ` in ${plural(blocks, "block")}, lost in ${plural(copies, "cycle")}`,
      ),
      path && el("p", {}, el("code", {}, path)),
      el(
        "ol",
        {},
        links.map(step),
        el("li", { class: "place" }, truncated ? "and on, back to the first" : "back to the first"),
      ),
    );
  return (
    cycles.length > 0 &&
    panel(
      "Lost cycles",
      note("These blocks point at each other, so counting references never frees them."),
      el("div", { class: "cycles" }, cycles.map(cycle)),
    )
  );
}

function interiorPanel({ interior }) {
  const labelColumn = (label, field) => ({
    label,
    text: true,
    value: (row) => row[field].name,
    render: (row) => holderLabel(row[field]),
  });
  const offsetColumn = (label, field, help) => ({
    label,
    help,
    value: (row) => row[field],
    render: (row) => formatCount(row[field]),
  });
  const columns = [
    labelColumn("Possibly lost", "label"),
    amountColumn("Bytes", "bytes", (row) => row.bytes),
    amountColumn("Blocks", "count", (row) => row.blocks),
    offsetColumn("Bytes in", "offset", "How far into the block the first such pointer points"),
    labelColumn("The pointer is in", "source"),
    offsetColumn("At offset", "source_offset", "Where the first such pointer is"),
  ];
  return (
    interior.length > 0 &&
    panel(
      "Interior pointers",
      note("Where the pointers into the middle of possibly lost blocks are."),
      el("div", { class: "interior" }, new SortableTable("interior", columns, interior, { sortBy: 1 }).node),
    )
  );
}
