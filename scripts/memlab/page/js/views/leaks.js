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
      card(label, formatBytes(bytes), `in ${plural(blocks, "block")}`, {
        class: blocks && (key === "definite" || key === "indirect") ? "card alarm" : "card",
      });
    const found = verdicts.filter(({ blocks }) => blocks);
    const holders = heap.holders?.peakTime === null && heap.holders;
    const records = el("div");
    const show = (marked) => {
      const panels = found.map((verdict) => [
        verdictPanel(heap, verdict, verdict === found[0], marked),
        holders && !marked && verdict.key === "definite" && cyclesPanel(holders),
        holders && !marked && verdict.key === "possible" && interiorPanel(holders),
      ]);
      setChildren(
        records,
        present(panels).length > 0 ? panels : note(marked ? "Nothing matches." : "Every block was freed."),
      );
    };
    const filter = searchBox("Filter by function or file, or /regex/", (test) =>
      show(test && heap.frames.matching(test)),
    );
    show(null);
    return [
      el("div", { class: "cards" }, verdicts.map(total)),
      found.length > 0 && el("div", { class: "controls" }, filter),
      records,
    ];
  },
});

function verdictPanel(heap, { key, label, help, bytes }, first, marked) {
  // Ranked by blocks first, as a lost block of no bytes is a leak too.
  const stacks = heap
    .ranked(`${key}_blocks`)
    .filter((stack) => !marked || heap.stacks.includes(stack, marked))
    .sort((a, b) => heap.value(key, b) - heap.value(key, a));
  const entry = (stack, rank) =>
    stackRecord(heap, stack, {
      amount: `${formatBytes(heap.value(key, stack))} in ${plural(heap.value(`${key}_blocks`, stack), "block")}`,
      share: heap.value(key, stack) / (bytes || 1),
      colour: key === "definite" || key === "indirect" ? "var(--bad)" : "var(--accent)",
      open: first && rank < 3,
    });
  const list = el("div", { id: `leaks-${key}`, class: "leaks" });
  if (stacks.length === 0) return null;
  return panel(
    `${label}: ${plural(stacks.length, "record")}`,
    note(help),
    list,
    inBatches(stacks, 20, list, entry),
  );
}
