// SPDX-License-Identifier: GPL-2.0-or-later
// Shows one allocation stack: its site, its numbers, its frames and the source around them.

const CUT_HELP = "outer frames were cut; --depth keeps more";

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
function frameList(key, heap, stack) {
  const { frames } = heap;
  const all = heap.stacks.of(stack).filter((frame) => !frames.isCut(frame));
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
          disclosure(`${key}.f${first}`, plural(run.length, "library frame"), () =>
            el("ol", {}, run.map(item)),
          ),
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
    heap.isCut(stack) && el("li", { class: "library" }, CUT_HELP),
  );
}

function inlinedTag() {
  return el("span", { class: "tag" }, "inlined");
}

/** A <details> whose body is built when it first opens. The address knows it by `key`. */
function disclosure(key, summary, body, byDefault = false) {
  const node = el("details", { open: address.isOpen(key, byDefault) }, el("summary", {}, summary));
  const build = () => node.open && node.children.length === 1 && node.append(body());
  let wasOpen = node.open;
  node.addEventListener("toggle", () => {
    if (node.open !== wasOpen) address.setOpen(key, (wasOpen = node.open), byDefault);
    build();
  });
  build();
  return node;
}

/** The exact sums of these stacks, for each metric that they have or had in the base. */
function metricFacts(heap, stacks) {
  const behind = heap.values.behind ? sumOf(heap.values.behind, stacks) : 0;
  const facts = heap.metrics.flatMap(({ key, label, caveat, unit }) => {
    const [sum, paired] = [sumOf(heap.values[key], stacks), heap.changes[key]];
    const change = paired ? sumOf(paired.values, stacks) - sumOf(paired.base, stacks) : 0;
    const text = [formatInFull(sum, unit), change !== 0 && [", ", changeBadge(change, unit, formatExact)]];
    return sum || change ? [[caveat ? `${label} ${caveat}` : label, text]] : [];
  });
  return behind ? [["Lost indirectly through it", formatInFull(behind)], ...facts] : facts;
}

function stackFacts(heap, stack) {
  const value = (field) => heap.value(field, stack);
  const facts = metricFacts(heap, [stack]);
  if (value("max_size")) {
    const sizes = new Set([value("min_size"), value("max_size")]);
    facts.push(["Block size", [...sizes].map((size) => formatExact(size, "bytes")).join(" to ")]);
  }
  if (value("mean_lifetime"))
    facts.push(["Mean lifetime", `${formatTime(value("mean_lifetime"))} instructions`]);
  return factList(facts);
}

function factList(facts) {
  return el(
    "dl",
    { class: "facts" },
    facts.map(([name, text]) => el("div", {}, el("dt", {}, name), el("dd", {}, text))),
  );
}

function stackDetails(key, heap, stack) {
  return el(
    "div",
    { class: "stack" },
    frameList(key, heap, stack),
    el("div", {}, sourceExcerpt(heap.frames, heap.sites[stack]), stackFacts(heap, stack)),
    heap.losses?.[stack]?.map((place) => lossPlace(heap.frames, place)),
  );
}

/** Where some of a stack's blocks were lost, retained or released. */
function lossPlace(frames, { text, frames: stack, blamed }) {
  const item = (frame) => el("li", { class: !frames.own[frame] && "library" }, frameLabel(frames, frame));
  return el(
    "div",
    { class: blamed ? "loss blamed" : "loss" },
    el("p", {}, text),
    stack.length > 0 &&
      el(
        "div",
        { class: "stack" },
        el("ol", { class: "frames" }, stack.map(item)),
        el("div", {}, sourceExcerpt(frames, stack[0])),
      ),
  );
}

function pathFromSite(heap, stack) {
  return Array.from(heap.shownStacks().of(stack));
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
function pathLabel(heap, stack, depth = 0) {
  const { frames } = heap;
  const [first, ...callers] = pathFromSite(heap, stack).slice(depth);
  const trail = callers.filter((frame) => !frames.isCut(frame)).slice(0, 6);
  return [
    frameLabel(frames, first),
    heap.isCut(stack) && el("span", { class: "tag", title: CUT_HELP }, "cut"),
    el(
      "span",
      { class: "place trail" },
      trail.map((frame) => ` ← ${frames.name(frame)}`),
    ),
  ];
}

function aside(...text) {
  return el("span", { class: "aside" }, text);
}

/** The library function that the site called. Often nothing else tells two stacks of one line apart. */
function throughAside(heap, stack) {
  const depth = heap.siteDepths[stack];
  return depth > 0 && aside(`through ${heap.frames.name(heap.stacks.of(stack)[depth - 1])}`);
}

/** One line with an amount, a bar and the stack's site and callers; it opens to the whole stack. */
function stackRecord(listKey, heap, stack, look) {
  const key = `${listKey}.${stack}`;
  return record(
    key,
    [pathLabel(heap, stack), look.aside ?? throughAside(heap, stack)],
    () => stackDetails(key, heap, stack),
    look,
  );
}

/**
 * The stacks of one line or function, largest `values` first, each named from where it parts from the largest.
 * `measure` says what the values are, and `signed` that they are changes.
 */
function stackGroup(key, heap, stacks, values, { unit = "bytes", measure, signed = false } = {}) {
  if (stacks.length === 1) return stackDetails(key, heap, stacks[0]);
  const size = (stack) => Math.abs(values[stack]);
  // A lost block may have no bytes, so a group of nothing but zeros is listed whole.
  const ranked = (stacks.some(size) ? stacks.filter(size) : [...stacks]).sort((a, b) => size(b) - size(a));
  const total = ranked.reduce((sum, stack) => sum + size(stack), 0) || 1;
  const entry = (stack) => {
    const depth = partingDepth(heap, stack, ranked.slice(0, 10));
    const amount = (signed ? changeBadge : amountText)(values[stack], unit);
    return record(
      `${key}.${stack}`,
      [
        depth > 0 && el("span", { class: "via" }, "via"),
        pathLabel(heap, stack, depth),
        throughAside(heap, stack),
      ],
      () => stackDetails(`${key}.${stack}`, heap, stack),
      { amount, share: size(stack) / total },
    );
  };
  const oneSite = new Set(stacks.map((stack) => heap.frames.sourceLines[heap.sites[stack]])).size === 1;
  const count = ranked.length < stacks.length ? `${formatCount(ranked.length)} of ` : "";
  return el(
    "div",
    { class: "group" },
    oneSite && sourceExcerpt(heap.frames, heap.sites[ranked[0]]),
    factList(metricFacts(heap, stacks)),
    note(measure && `${measure}, in `, count, plural(stacks.length, "stack"), ":"),
    batchedList(key, ranked, 5, entry),
  );
}

function record(key, label, body, look) {
  return fill(disclosure(key, recordLine(label, look), body, look.open), { class: "record" }, []);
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
