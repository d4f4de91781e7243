// SPDX-License-Identifier: GPL-2.0-or-later
// The run tab: what was profiled, how it ended, and what each thread allocated.

addView({
  id: "run",
  title: "Run",
  order: 90,
  render: (heap, profile) => [
    profile.runs.map(({ title, facts }) => panel(title, null, factList(facts))),
    heap.threads.length > 0 && panel("Threads", null, threadTable(heap.threads)),
  ],
});

function threadTable(threads) {
  const amount = (label, field, unit) =>
    amountColumn(label, unit, (thread) => thread[field], {
      whole: threads.reduce((sum, thread) => sum + thread[field], 0),
    });
  const columns = [
    { label: "Thread", text: true, value: ({ id }) => id, render: ({ id, name }) => `${id} ${name}` },
    amount("Allocated", "allocated", "bytes"),
    amount("Allocations", "allocations", "count"),
    amount("Freed", "freed", "bytes"),
    amount("Frees", "frees", "count"),
  ];
  return new SortableTable("threads", columns, threads, { sortBy: 1 }).node;
}
