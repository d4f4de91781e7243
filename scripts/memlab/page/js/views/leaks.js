// SPDX-License-Identifier: GPL-2.0-or-later
// The leaks tab: the blocks that were still live, by verdict, each stack with its source.

const VERDICTS = [
  { key: "definite", label: "Definitely lost", help: "Nothing points to these blocks." },
  {
    key: "indirect",
    label: "Indirectly lost",
    help: "Only lost blocks point to these. Fix the definite leaks first.",
  },
  {
    key: "possible",
    label: "Possibly lost",
    help: "Only pointers into the middle of these blocks were found.",
  },
  { key: "reachable", label: "Still reachable", help: "The program could still have freed these blocks." },
  { key: "suppressed", label: "Suppressed", help: "A suppression matches these blocks." },
];
// A handle is no pointer, so no search can tell whether the program still has it.
const HANDLE_VERDICTS = [
  { key: "definite", label: "Never released", help: "The program had not released these handles." },
  VERDICTS.at(-1),
];

addView({
  id: "leaks",
  title: "Leaks",
  order: 40,
  applies: (heap) => heap.leakChecked,
  render(heap) {
    const sum = (field) => heap.values[field]?.reduce((a, b) => a + b, 0) ?? 0;
    const verdicts = (heap.handles ? HANDLE_VERDICTS : VERDICTS).map((verdict) => ({
      ...verdict,
      bytes: sum(verdict.key),
      blocks: sum(`${verdict.key}_blocks`),
    }));
    const total = ({ key, label, bytes, blocks }) =>
      card(label, formatBytes(bytes), exactDetail(bytes, `in ${plural(blocks, "block")}`), {
        class: blocks && (key === "definite" || key === "indirect") ? "card alarm" : "card",
      });
    const found = verdicts.filter(({ blocks }) => blocks);
    const holders = heap.holders?.peakTime === null && heap.holders;
    const records = el("div");
    const show = () => {
      const matches = heap.matches();
      const panels = found.map((verdict) => [
        verdictPanel(heap, verdict, verdict === found[0], matches),
        holders && !matches && verdict.key === "definite" && cyclesPanel(holders),
        holders && !matches && verdict.key === "possible" && interiorPanel(holders),
      ]);
      setChildren(
        records,
        present(panels).length > 0 ? panels : note(found.length > 0 ? "Nothing matches." : heap.noBlocks),
      );
    };
    const filter = searchBox("Filter by function or file, or /regex/", show);
    show();
    return [
      el("div", { class: "cards" }, verdicts.map(total)),
      found.length > 0 && el("div", { class: "controls" }, filter),
      records,
    ];
  },
});

function directAndIndirect(direct, behind) {
  return el(
    "span",
    { class: "aside always" },
    amountText(direct),
    " direct + ",
    amountText(behind),
    " indirect",
  );
}

function verdictPanel(heap, { key, label, help }, first, matches) {
  // A lost head counts with all that is lost behind it, since freeing it is the fix.
  const behind = (stack) => (key === "definite" ? heap.value("behind", stack) : 0);
  const size = (stack) => heap.value(key, stack) + behind(stack);
  // A lost block of no bytes is a leak too, so the blocks decide what is listed.
  const all = heap.ranked(`${key}_blocks`);
  const whole = all.reduce((sum, stack) => sum + size(stack), 0);
  const stacks = all.filter((stack) => matches?.inStack(stack) ?? true).sort((a, b) => size(b) - size(a));
  const entry = (stack, rank) =>
    stackRecord(key, heap, stack, {
      amount: behind(stack)
        ? amountText(size(stack))
        : bytesInBlocks(size(stack), heap.value(`${key}_blocks`, stack)),
      aside: behind(stack) ? directAndIndirect(heap.value(key, stack), behind(stack)) : undefined,
      share: size(stack) / (whole || 1),
      colour: key === "definite" || key === "indirect" ? "var(--bad)" : "var(--accent)",
      open: first && rank < 3,
    });
  if (stacks.length === 0) return null;
  return panel(
    `${label}: ${plural(stacks.length, "record")}`,
    note(help),
    batchedList(key, stacks, 20, entry, { id: `leaks-${key}`, class: "leaks" }),
  );
}
