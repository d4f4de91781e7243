// SPDX-License-Identifier: GPL-2.0-or-later
// The resident tab: why the process has more in memory than its heap, or less than it asked for.

const RSS_PARTS = [
  { key: "live", label: "Live blocks", help: "The resident part of what the program allocated", band: 0 },
  {
    key: "allocator",
    label: "Held by the allocator",
    help: "Free memory that it keeps, and its own records",
    band: 1,
  },
  { key: "mappings", label: "Other mappings", help: "Anonymous memory that is not the allocator's", band: 4 },
  { key: "stacks", label: "Stacks", help: "Of all threads", band: 2 },
  { key: "files", label: "Files", help: "Code, static data and mapped files", band: 6 },
];

addView({
  id: "resident",
  title: "Resident",
  order: 45,
  applies: (heap) => Boolean(heap.rss || heap.metric("resident")),
  render: (heap) => [
    heap.metric("resident")?.caveat &&
      el(
        "p",
        { class: "warning" },
        "Measured under memlab's allocator. Run with ",
        el("code", {}, "--allocator=program"),
        " to measure the program's own, and to see what else is in its RSS.",
      ),
    heap.rss && [rssPanel(heap.rss), heap.rss.free && freePanel(heap.rss.free), pinningPanel(heap)],
    heap.values.resident && untouchedPanel(heap),
  ],
  finding({ rss }) {
    if (!rss) return null;
    const entry = ({ key, label, band }) =>
      linkRecord(label, address.linkTo("resident"), {
        amount: amountText(rss.parts[key]),
        share: rss.parts[key] / (rss.total || 1),
        colour: `var(--band-${band})`,
      });
    const largest = [...RSS_PARTS].sort((a, b) => rss.parts[b.key] - rss.parts[a.key]).slice(0, 3);
    return findingSection("rss", "Resident memory", `${formatBytes(rss.total)} of RSS`, largest.map(entry));
  },
});

function rssPanel({ total, parts, isUnderValgrind }) {
  const segment = ({ key, label, band }) =>
    parts[key] > 0 &&
    el("span", {
      style: `flex:${parts[key]};background:var(--band-${band})`,
      title: `${label}: ${formatBytes(parts[key])}`,
    });
  const entry = ({ key, label, help, band }) =>
    el(
      "li",
      {},
      el("div", {}, swatch(`var(--band-${band})`), " ", label),
      el("strong", {}, amountText(parts[key])),
      el("span", { class: "place" }, ` ${formatShare(parts[key], total)}`),
      note(help),
    );
  return panel(
    `Resident memory: ${formatInFull(total)}`,
    note("The program's RSS", isUnderValgrind && ", without Valgrind's"),
    el("div", { class: "split", "aria-hidden": "true" }, RSS_PARTS.map(segment)),
    el("ul", { class: "parts" }, RSS_PARTS.map(entry)),
  );
}

function freePanel({ total, arenas, verdict }) {
  const colour = "var(--band-1)";
  const entry = (arena, rank) =>
    record(
      `arenas.${rank}`,
      [
        `${arena.allocator} arena ${arena.number}`,
        aside(`beside ${formatBytes(arena.live)} in ${plural(arena.live_blocks, "block")}`),
      ],
      () => note(`${formatInFull(arena.free)} is free in all, in memory or not`),
      { amount: amountText(arena.resident_free), share: arena.resident_free / total, colour },
    );
  return panel(
    `Free memory that the allocator keeps: ${formatBytes(total)}`,
    note("Resident bytes that it could give out again, by arena"),
    el("p", { id: "free-verdict" }, verdict.join(" ")),
    batchedList("arenas", arenas, 10, entry, { id: "arenas" }),
  );
}

function pinningPanel(heap) {
  const { pinned, pinning } = heap.rss;
  const values = new Float64Array(heap.stacks.count);
  for (const { row, pinned: bytes } of pinning) values[row] = bytes;
  const survivors = (stacks) =>
    `by ${formatBytes(sumOf(heap.values.live, stacks))} in ${plural(sumOf(heap.values.live_blocks, stacks), "block")}`;
  return (
    pinning.length > 0 &&
    panel(
      `Pinned by surviving blocks: ${formatBytes(pinned)}`,
      note("Free bytes that share a page with a live block, and so cannot go back to the kernel"),
      siteList("pinning", heap, values, pinned, survivors, "var(--band-1)"),
    )
  );
}

/** A record for each source line that has some of `values`, with `remark(stacks)` at its right. */
function siteList(id, heap, values, total, remark, colour) {
  const entry = ({ frame, stacks, sum }, rank) =>
    record(
      `${id}.${rank}`,
      [frameLabel(heap.frames, frame), aside(remark(stacks))],
      () => stackGroup(`${id}.${rank}`, heap, stacks, values),
      { amount: amountText(sum), share: sum / (total || 1), colour, open: rank === 0 },
    );
  return batchedList(id, heap.bySite(values), 10, entry, { id });
}

function untouchedPanel(heap) {
  const { live, resident } = heap.values;
  const absent = live.map((bytes, stack) => Math.max(bytes - resident[stack], 0));
  const total = absent.reduce((sum, bytes) => sum + bytes, 0);
  const faults = heap === heap.family[0] && heap.family.some((other) => other.metric("faults"));
  const controls = [
    note("Live bytes in pages that were never touched, or were swapped out"),
    heap.metric("resident") &&
      el("a", { href: address.linkTo("flame", { metric: "resident" }) }, "What is resident"),
    faults && el("a", { href: address.linkTo("flame", { metric: "faults" }) }, "Who touched it"),
  ];
  const list = siteList(
    "untouched",
    heap,
    absent,
    total,
    (stacks) => `of ${formatBytes(sumOf(live, stacks))}`,
  );
  return panel(`Asked for but not in memory: ${formatBytes(total)}`, controls, list);
}
