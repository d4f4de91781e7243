// SPDX-License-Identifier: GPL-2.0-or-later
// The sizes tab: how many allocations, and how many bytes, fell in each power of two.

addView({
  id: "sizes",
  title: "Sizes",
  order: 50,
  applies: (heap) => heap.sizes.length > 0,
  render(heap) {
    const buckets = withEmptyBuckets(heap.sizes);
    const bars = (field, unit) => {
      const total = buckets.reduce((sum, bucket) => sum + bucket[field], 0);
      const most = Math.max(1, ...buckets.map((bucket) => bucket[field]));
      return (bucket) =>
        el(
          "td",
          { class: field },
          bucket.allocations > 0 && [
            el("span", { class: "length", style: `--share:${bucket[field] / most}` }),
            amountText(bucket[field], unit),
            el("span", { class: "place" }, ` ${formatShare(bucket[field], total)}`),
          ],
        );
    };
    const [counts, bytes] = [bars("allocations", "count"), bars("allocated", "bytes")];
    const row = (bucket) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, `≤ ${formatRoundBytes(bucket.up_to)}`),
        counts(bucket),
        bytes(bucket),
      );
    const head = el(
      "tr",
      {},
      ["Block size", "Allocations", "Bytes allocated"].map((text) => el("th", { scope: "col" }, text)),
    );
    const table = el(
      "table",
      { class: "histogram" },
      el("thead", {}, head),
      el("tbody", {}, buckets.map(row)),
    );
    return panel(
      "Block sizes",
      note("Each row starts where the one above ends"),
      el("div", { class: "scroll" }, table),
    );
  },
});

/** The file leaves out unused sizes, but a histogram without its gaps misleads. */
function withEmptyBuckets(sizes) {
  const buckets = [];
  for (const bucket of [...sizes].sort((a, b) => a.up_to - b.up_to)) {
    for (
      let size = buckets.length ? Math.max(1, 2 * buckets.at(-1).up_to) : Infinity;
      size < bucket.up_to;
      size *= 2
    ) {
      buckets.push({ up_to: size, allocations: 0, allocated: 0 });
    }
    buckets.push(bucket);
  }
  return buckets;
}
