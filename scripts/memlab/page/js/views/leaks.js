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

addView({
  id: "leaks",
  title: "Leaks",
  order: 40,
  applies: (heap) => heap.leakChecked,
  render(heap) {
    const sum = (field) => heap.values[field]?.reduce((a, b) => a + b, 0) ?? 0;
    const verdicts = VERDICTS.map((verdict) => ({
      ...verdict,
      bytes: sum(verdict.key),
      blocks: sum(`${verdict.key}_blocks`),
    }));
    const card = ({ key, label, bytes, blocks }) =>
      el(
        "div",
        { class: blocks && (key === "definite" || key === "indirect") ? "card alarm" : "card" },
        el("span", {}, label),
        el("strong", {}, formatBytes(bytes)),
        el("small", {}, `in ${plural(blocks, "block")}`),
      );
    const found = verdicts.filter(({ blocks }) => blocks);
    return [
      el("div", { class: "cards" }, verdicts.map(card)),
      found.length > 0
        ? found.map((verdict) => verdictPanel(heap, verdict, verdict === found[0]))
        : note("Every block was freed."),
    ];
  },
});

function verdictPanel(heap, { key, label, help, bytes }, first) {
  // Ranked by blocks first, as a lost block of no bytes is a leak too.
  const stacks = heap.ranked(`${key}_blocks`).sort((a, b) => heap.value(key, b) - heap.value(key, a));
  const entry = (stack, rank) =>
    stackRecord(heap, stack, {
      amount: `${formatBytes(heap.value(key, stack))} in ${plural(heap.value(`${key}_blocks`, stack), "block")}`,
      share: heap.value(key, stack) / (bytes || 1),
      colour: key === "definite" || key === "indirect" ? "var(--bad)" : "var(--accent)",
      open: first && rank < 3,
    });
  const list = el("div", { id: `leaks-${key}`, class: "leaks" });
  return panel(
    `${label}: ${plural(stacks.length, "record")}`,
    note(help),
    list,
    inBatches(stacks, 20, list, entry),
  );
}
