// SPDX-License-Identifier: GPL-2.0-or-later
// Shows one allocation stack: its site, its numbers, its frames and the source around them.

function frameLabel(frames, frame) {
  const path = frames.path(frame);
  return el(
    "span",
    { class: "frame" },
    el(
      "span",
      { class: "name", title: frames.fullName(frame) },
      el("bdi", { dir: "ltr" }, frames.name(frame)),
    ),
    " ",
    el("span", { class: "place", title: path }, frames.place(frame)),
  );
}

function sourceExcerpt(frames, frame) {
  const lines = frames.excerpt(frame);
  const line = ([number, text]) =>
    el(
      "div",
      { class: number === frames.lines[frame] && "here" },
      el("span", { class: "line" }, number),
      text,
    );
  if (lines.length === 0) return null;
  return [
    el("pre", { class: "source", tabindex: 0 }, lines.map(line)),
    frames.sources[frames.files[frame]].newer &&
      note("This file is newer than the run, so its lines may have moved."),
  ];
}

/** Library frames and recursion come in runs, which fold so that the program's own frames stand out. */
function frameList(heap, stack) {
  const { frames } = heap;
  const all = heap.stacks.of(stack);
  const item = (frame) =>
    el(
      "li",
      { class: !frames.own[frame] && "library" },
      frameLabel(frames, frame),
      frames.inlined[frame] === 1 && inlinedTag(),
    );
  const hasOwn = all.some((frame) => frames.own[frame]);
  const items = [];
  for (let first = 0, end; first < all.length; first = end) {
    const library = hasOwn && !frames.own[all[first]];
    const continues = (frame) => (library ? !frames.own[frame] : frame === all[first]);
    for (end = first + 1; end < all.length && continues(all[end]);) end++;
    const run = Array.from(all.subarray(first, end));
    if (run.length === 1) items.push(item(run[0]));
    else if (!library) items.push(fill(item(run[0]), {}, [el("span", { class: "tag" }, `× ${run.length}`)]));
    else
      items.push(
        el(
          "li",
          { class: "library" },
          disclosure(plural(run.length, "library frame"), () => el("ol", {}, run.map(item))),
        ),
      );
  }
  const allocator = heap.allocatorNames[heap.allocators[stack]];
  return el(
    "ol",
    { class: "frames" },
    allocator &&
      el(
        "li",
        { class: "library" },
        el("span", { class: "frame" }, el("span", { class: "name" }, allocator)),
      ),
    items,
    heap.value("truncated", stack) > 0 &&
      el("li", { class: "library" }, "outer frames were cut; --depth keeps more"),
  );
}

function inlinedTag() {
  return el("span", { class: "tag" }, "inlined");
}

/** A <details> whose body is built when it first opens. */
function disclosure(summary, body, open = false) {
  const node = el("details", { open }, el("summary", {}, summary));
  if (open) node.append(body());
  else node.addEventListener("toggle", () => node.append(body()), { once: true });
  return node;
}

function stackFacts(heap, stack) {
  const value = (field) => heap.value(field, stack);
  const facts = heap.metrics
    .filter(({ key }) => value(key))
    .map((m) => [m.caveat ? `${m.label} ${m.caveat}` : m.label, formatAmount(value(m.key), m.unit)]);
  if (value("max_size")) {
    const sizes = new Set([formatBytes(value("min_size")), formatBytes(value("max_size"))]);
    facts.push(["Block size", [...sizes].join(" to ")]);
  }
  if (value("mean_lifetime"))
    facts.push(["Mean lifetime", `${formatTime(value("mean_lifetime"))} instructions`]);
  if (value("reallocs")) {
    facts.push([
      "Reallocs",
      `${formatCount(value("reallocs"))}, copying ${formatBytes(value("realloc_copied"))}`,
    ]);
  }
  return factList(facts);
}

function factList(facts) {
  return el(
    "dl",
    { class: "facts" },
    facts.map(([name, text]) => el("div", {}, el("dt", {}, name), el("dd", {}, text))),
  );
}

function stackDetails(heap, stack) {
  return el(
    "div",
    { class: "stack" },
    frameList(heap, stack),
    el("div", {}, sourceExcerpt(heap.frames, heap.sites[stack]), stackFacts(heap, stack)),
  );
}

function pathFromSite(heap, stack) {
  const shown = Array.from(heap.shownStacks().of(stack));
  return [heap.sites[stack], ...shown.slice(shown.indexOf(heap.sites[stack]) + 1)];
}

/** The depth, from the site outwards, of the first frame that tells the stack from all the others. */
function partingDepth(heap, stack, others) {
  const lines = (each) => pathFromSite(heap, each).map((frame) => heap.frames.sourceLines[frame]);
  const own = lines(stack);
  return Math.max(
    0,
    ...others.map(lines).map((other) => own.findIndex((line, depth) => line !== other[depth])),
  );
}

/** The first frame in full, then the names of its nearest callers. */
function pathLabel({ frames }, [first, ...callers]) {
  const trail = callers.slice(0, 6).map((frame) => ` ← ${frames.name(frame)}`);
  return [frameLabel(frames, first), el("span", { class: "place trail" }, trail)];
}

/** One line with an amount, a bar and the stack's site and callers; it opens to the whole stack. */
function stackRecord(heap, stack, look) {
  return record(pathLabel(heap, pathFromSite(heap, stack)), () => stackDetails(heap, stack), look);
}

/** The stacks of one line or function, largest first, each named from where it parts from the largest. */
function stackGroup(heap, stacks, values, unit) {
  if (stacks.length === 1) return stackDetails(heap, stacks[0]);
  const ranked = [...stacks].sort((a, b) => values[b] - values[a]);
  const total = stacks.reduce((sum, stack) => sum + values[stack], 0) || 1;
  const entry = (stack) => {
    const depth = partingDepth(heap, stack, ranked.slice(0, 10));
    const path = pathLabel(heap, pathFromSite(heap, stack).slice(depth));
    const look = { amount: formatAmount(values[stack], unit), share: values[stack] / total };
    return record(
      [depth > 0 && el("span", { class: "via" }, "via"), path],
      () => stackDetails(heap, stack),
      look,
    );
  };
  const list = el("div");
  const more = inBatches(ranked, 5, list, entry);
  const oneSite = new Set(stacks.map((stack) => heap.frames.sourceLines[heap.sites[stack]])).size === 1;
  const excerpt = oneSite && sourceExcerpt(heap.frames, heap.sites[ranked[0]]);
  return el("div", { class: "group" }, excerpt, note(plural(stacks.length, "stack")), list, more);
}

function record(label, body, look) {
  return fill(disclosure(recordLine(label, look), body, look.open), { class: "record" }, []);
}

/** Looks like a record, but leads to another tab. */
function linkRecord(label, href, look) {
  return el("div", { class: "record" }, el("a", { href }, recordLine(label, look)));
}

/** A `picture` takes the place of the bar. */
function recordLine(label, { amount, share, colour = "var(--accent)", picture }) {
  return [
    el("span", { class: "amount" }, amount),
    picture ??
      el("span", { class: "bar" }, el("span", { style: `width:${100 * share}%;background:${colour}` })),
    el("span", { class: "where" }, label),
  ];
}
