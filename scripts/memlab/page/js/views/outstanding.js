// SPDX-License-Identifier: GPL-2.0-or-later
// The outstanding tab of an event log: the blocks not yet freed, by stack, from a given age on.

addView({
  id: "outstanding",
  title: "Outstanding",
  order: 40,
  applies: (heap) => Boolean(heap.outstanding),
  render(heap) {
    const title = el("span", { "aria-live": "polite" });
    const records = el("div", { id: "outstanding-stacks", class: "leaks" });
    const show = () => {
      const groups = outstandingByStack(heap.outstanding, 1000 * (Number(address.get("age")) || 0));
      const bytes = groups.reduce((sum, group) => sum + group.bytes, 0);
      const count = groups.reduce((sum, group) => sum + group.blocks.length, 0);
      title.textContent = `Not freed where the log ends: ${formatInFull(bytes)} in ${plural(count, "block")}`;
      setChildren(
        records,
        batchedList("stack", groups, 20, (group) => outstandingRecord(heap, group, bytes)),
      );
    };
    const age = el("input", {
      type: "number",
      min: 0,
      step: "any",
      placeholder: "0",
      value: address.get("age") ?? "",
      oninput: () => {
        address.set({ age: age.value }, { gradual: true });
        show();
      },
    });
    show();
    return panel(title, el("label", { class: "check" }, "At least ", age, " seconds old"), records);
  },
});

/** Largest first; each stack's blocks stay oldest first. */
function outstandingByStack({ ages, sizes, stacks }, leastAge) {
  const groups = [];
  for (let block = 0; block < ages.length; block++) {
    if (ages[block] < leastAge) continue;
    const group = (groups[stacks[block]] ??= { stack: stacks[block], bytes: 0, blocks: [] });
    group.bytes += sizes[block];
    group.blocks.push(block);
  }
  return groups.filter(Boolean).sort((a, b) => b.bytes - a.bytes);
}

function outstandingRecord(heap, { stack, bytes, blocks }, total) {
  const { outstanding } = heap;
  const { ages, sizes, threads } = outstanding;
  const key = `stack.${stack}`;
  const addressOf = (block) => (outstanding.addressList ??= outstanding.addresses.split(" "))[block];
  const columns = [
    {
      label: "Address",
      text: true,
      value: (block) => Number(addressOf(block)),
      render: (block) => el("span", { class: "name" }, addressOf(block)),
    },
    { label: "Size", value: (block) => sizes[block], render: (block) => formatExact(sizes[block], "bytes") },
    { label: "Age", value: (block) => ages[block], render: (block) => formatTime(ages[block], "ms") },
    { label: "Thread", value: (block) => threads[block] },
  ];
  return record(
    key,
    [pathLabel(heap, stack), aside(`oldest ${formatTime(ages[blocks[0]], "ms")}`)],
    () =>
      el(
        "div",
        {},
        stackDetails(key, heap, stack),
        el(
          "div",
          { class: "blocks" },
          new SortableTable(key, columns, blocks, { sortBy: 2, batch: 10 }).node,
        ),
      ),
    { amount: bytesInBlocks(bytes, blocks.length), share: bytes / (total || 1) },
  );
}
