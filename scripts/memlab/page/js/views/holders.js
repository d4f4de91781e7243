// SPDX-License-Identifier: GPL-2.0-or-later
// The holders tab: who keeps the live blocks alive, as a tree, with the selected holder beside it.

const HOLDER_KINDS = {
  global: "A global or static variable.",
  data: "Static data that has no symbol.",
  tls: "Thread-local storage.",
  mapping: "Memory that the program mapped itself.",
  stack: "Local variables on a thread's stack.",
  registers: "A thread's registers.",
  kernel: "The kernel, which was given the only pointer, as in epoll data.",
  forked: "A thread of the parent, which the fork left behind.",
  shared: "Several holders reach these blocks, so none retains them alone. They are counted once, here.",
  lost: "Nothing holds these blocks: they have leaked.",
  group: "The holders at this level that each retain little.",
  other: "The sum of the holders that are too small to list.",
};
const UNUSED_COLUMNS = 2;
const LEVELS_AT_FIRST = 16;
const FEWEST_HELD_BYTES = 64 * 1024; // less than this is no finding

addView({
  id: "holders",
  title: "Holders",
  order: 35,
  applies: (heap) => Boolean(heap.holders),
  render: (heap) => [
    heap.holders.peakTime &&
      warning(`These are the holders near the peak, after ${heap.holders.peakTime}, not those at the end.`),
    heap.holders.nodes.length > 0 && new HoldersView(heap).node,
    cyclesPanel(heap.holders),
    interiorPanel(heap.holders),
  ],
  finding({ holders }) {
    if (!holders?.main.length || holders.total < FEWEST_HELD_BYTES) return null;
    const entry = ({ path: indexes, retained, label }) => {
      const [root, ...path] = indexes.map((index) => holders.nodes[index]);
      const look = { amount: amountText(retained), share: retained / holders.total };
      return linkRecord(
        [holderLabel(label), holderTrail(path.map((node) => node.label))],
        address.linkTo("holders", { holder: root.index }),
        look,
      );
    };
    const summary = `${formatBytes(holders.total)} live${holders.peakTime ? " near the peak" : ""}`;
    return [
      findingSection("holders", "Holders", summary, holders.main.map(entry)),
      holders.unused.length > 0 && unusedFinding(holders, holders.unused[0]),
    ];
  },
});

function unusedFinding(holders, { key, words, main }) {
  const entry = (index) => {
    const node = holders.nodes[index];
    const share = `${formatShare(node.unused[key], node.retained)} of its ${formatBytes(node.retained)}`;
    return linkRecord(
      [holderLabel(memberLabel(node)), el("span", { class: "aside always" }, share)],
      address.linkTo("holders", { holder: index }),
      { amount: amountText(node.unused[key]), share: node.unused[key] / holders.total },
    );
  };
  return main.length > 0 && findingSection("unused", "Holders of unused memory", words, main.map(entry));
}

function memberLabel({ path, declared, label }) {
  return path ? { name: path, place: declared, full: path } : label;
}

class HoldersView {
  constructor(heap) {
    const { holders } = heap;
    Object.assign(this, { heap, holders });
    this.details = el("div", { id: "holder" });
    this.outline = new Outline(
      "Holders",
      holders.roots,
      (node, twisty) => this.cells(node, twisty),
      (node) => this.describe(node),
      () => this.remember(),
    );
    this.search = searchBox("Search holders, or /regex/", () => {
      const first = this.filter();
      this.outline.draw();
      if (first) this.outline.select(first);
      this.remember();
    });
    this.restore();

    const heading = (text, name, title) => el("span", { class: name, title }, text);
    const head = el(
      "div",
      { class: "outline-head" },
      heading("Retained", "amount", "What would be freed if this holder let go"),
      el("span", { class: "bar" }),
      heading("Holder", "where"),
      holders.compared && heading("Change", "figure", "Of the retained bytes, from the base"),
      holders.unused
        .slice(0, UNUSED_COLUMNS)
        .map(({ label, words }) => heading(label, "figure share", `Of the retained bytes, those ${words}`)),
      heading("Own", "figure minor", "The bytes of these blocks themselves"),
      heading("Blocks", "figure minor", "How many blocks of this kind there are"),
    );
    const controls = [
      this.search,
      heap.retained && el("a", { href: address.linkTo("flame", { metric: "retained" }) }, "As a flame graph"),
    ];
    this.node = el(
      "div",
      { class: "beside" },
      panel(`Who holds ${formatBytes(holders.total)}`, controls, head, this.outline.node),
      this.details,
    );
  }

  /** Keeps what the search finds, and returns the first of it. */
  filter() {
    const test = searched();
    const isFound = ({ label, step, path, type }) =>
      [label.full, step, path, type].some((text) => text && test(text));
    const found = test && this.holders.nodes.filter(isFound);
    this.outline.keep(found);
    return found?.[0];
  }

  /** Without a word in the address, the tree opens on the way to the most bytes. */
  restore() {
    const { holders, outline } = this;
    const main =
      holders.main[0]?.path.map((index) => holders.nodes[index]) ??
      present([holders.roots[0], holders.roots[0].children[0]]);
    const linked = holders.all[address.numbers("holder")[0]];
    outline.openAbove(main.slice(0, LEVELS_AT_FIRST).at(-1));
    const first = this.filter();
    if (address.get("unfolded") !== null) {
      outline.opened = new Set(address.numbers("unfolded").map((index) => holders.all[index]));
    } else if (linked) {
      outline.openAbove(linked);
      outline.opened.add(linked);
    }
    outline.draw();
    outline.select(linked ?? first ?? main[0]);
    if (linked) requestAnimationFrame(() => outline.rows.get(linked).focus());
  }

  remember() {
    const { selected, opened } = this.outline;
    const unfolded = this.holders.all.filter((node) => opened.has(node) && node.children.length > 0);
    address.set(
      { holder: selected.index, unfolded: unfolded.map(({ index }) => index).join(".") || "none" },
      { gradual: true },
    );
  }

  open(node) {
    this.search.value = "";
    address.set({ search: null });
    this.filter();
    this.outline.opened.add(node);
    this.outline.reveal(node);
  }

  cells(node, twisty) {
    const tag = (text, name = "") => el("span", { class: `tag ${name}` }, text);
    const colour = {
      lost: "var(--bad)",
      shared: "var(--band-4)",
      other: "var(--band-rest)",
      group: "var(--band-rest)",
    };
    const label = [
      twisty,
      node.step
        ? el("span", { class: "step", title: node.path }, node.step)
        : node.offset > 0 && el("span", { class: "place offset" }, `+${node.offset}`),
      holderLabel(node.label),
      node.gone && tag("gone"),
      node.folded && tag("linked"),
      node.rate && tag(node.rate, "grew"),
    ];
    return [
      recordLine(label, {
        amount: amountText(node.retained),
        share: node.retained / (this.holders.total || 1),
        colour: colour[node.kind] ?? colour[this.holders.pathTo(node)[0].kind],
      }),
      this.holders.compared &&
        el(
          "span",
          { class: "figure" },
          node.retained !== node.base && changeBadge(node.retained - node.base, "bytes"),
        ),
      this.holders.unused.slice(0, UNUSED_COLUMNS).map(({ key }) =>
        el(
          "span",
          { class: "figure share", title: formatInFull(node.unused[key] ?? 0) },
          node.retained > 0 && formatShare(node.unused[key], node.retained),
        ),
      ),
      el("span", { class: "figure minor" }, node.blocks > 0 && amountText(node.bytes)),
      el("span", { class: "figure minor" }, node.blocks > 0 && formatCount(node.blocks)),
    ];
  }

  describe(node) {
    const { heap, holders } = this;
    const inBlocks = (bytes, blocks) => `${formatInFull(bytes)} in ${plural(blocks, "block")}`;
    const facts = [
      ["Retained", inBlocks(node.retained, node.retainedBlocks)],
      holders.compared && [
        "In the base",
        [formatInFull(node.base), ", ", changeBadge(node.retained - node.base, "bytes")],
      ],
      ["Of all live bytes", formatShare(node.retained, holders.total)],
      ...holders.unused.map(
        ({ key, label, words }) =>
          node.retained > 0 && [
            label,
            `${formatInFull(node.unused[key])}, ${formatShare(node.unused[key], node.retained)}, ${words}`,
          ],
      ),
      node.blocks > 0 && ["Own", inBlocks(node.bytes, node.blocks)],
      node.path ? ["Path", el("code", {}, node.path)] : node.member && ["Member", node.member],
      node.type && ["Type", el("code", {}, node.type)],
      node.declared && ["Declared at", node.declared],
      Number.isInteger(node.elements) && ["Elements", formatCount(node.elements)],
      node.offset !== null && ["Pointed to from", `offset ${formatCount(node.offset)} of its holder`],
      node.rate && ["Grows steadily", node.rate],
    ];
    const link = (other) =>
      el(
        "button",
        { type: "button", class: "link", onclick: () => this.open(other) },
        holderLabel(memberLabel(other)),
      );
    const sharer = (label) => {
      const root = holders.nodes.find((each) => each.label.full === label.full);
      return root ? link(root) : holderLabel(label);
    };
    const section = (title, items) =>
      items.length > 0 && [
        el("h3", {}, title),
        el(
          "ul",
          { class: "frames linked" },
          items.map((item) => el("li", {}, item)),
        ),
      ];
    const stack = ([row, bytes]) =>
      stackRecord(`holder.${node.index}`, heap, row, {
        amount: amountText(bytes),
        share: bytes / (node.bytes || 1),
        open: node.stacks.length === 1,
      });
    setChildren(
      this.details,
      panel(
        holderLabel(node.label),
        null,
        node.gone && note("Only the base has this holder."),
        Object.hasOwn(HOLDER_KINDS, node.kind) && note(HOLDER_KINDS[node.kind]),
        node.folded && note("These blocks hold others of their kind, as in a list or a tree."),
        factList(facts.filter(Boolean)),
        node.stacks.length !== 1 && node.frame !== null && sourceExcerpt(heap.frames, node.frame),
        section("Shared by", present([node.sharedBy.map(sharer), node.sharedByMore && "and others"])),
        section(
          "Most of it is in",
          holders
            .largestBelow(node, 5)
            .map((each) => [el("span", { class: "amount" }, amountText(each.bytes)), link(each)]),
        ),
        section("Held by", holders.pathTo(node.parent).reverse().map(link)),
        section(
          "Also pointed at by",
          node.referrers.map(([index, count]) => [
            link(holders.nodes[index]),
            el("span", { class: "tag" }, plural(count, "pointer")),
          ]),
        ),
        node.stacks.length > 0 && [el("h3", {}, "Allocated by"), node.stacks.map(stack)],
      ),
    );
  }
}
