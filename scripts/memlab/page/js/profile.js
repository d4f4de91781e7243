// SPDX-License-Identifier: GPL-2.0-or-later
// Unpacks the embedded profile (see payload.py) and answers questions about frames and stacks.

const ARRAY_TYPES = { I: Uint32Array, d: Float64Array };

async function unpackProfile(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();

  const jsonBytes = new DataView(buffer).getUint32(0, true);
  const data = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 8, jsonBytes)));
  const column = ([type, offset, length]) => new ARRAY_TYPES[type](buffer, 8 + jsonBytes + offset, length);
  const heaps = data.heaps.map((heap) => new Heap(heap, column));
  const families = [];
  for (const heap of heaps) (heap.family = families[heap.scope] ??= []).push(heap);
  return { ...data, heaps };
}

/** The frame table, in columns. `functions` and `files` hold indexes into `names` and `paths`. */
class Frames {
  constructor(columns) {
    Object.assign(this, columns);
  }

  name(frame) {
    return this.names[this.functions[frame]];
  }

  fullName(frame) {
    return this.fullNames[this.functions[frame]] || this.name(frame);
  }

  path(frame) {
    return this.paths[this.files[frame]];
  }

  /** "cache.c:31", or the library's name where there is no debug information. */
  place(frame) {
    const path = this.path(frame);
    return path.slice(path.lastIndexOf("/") + 1) + (this.lines[frame] ? `:${this.lines[frame]}` : "");
  }

  /** Whether it stands for the callers that --depth cut off. */
  isCut(frame) {
    return this.functions[frame] === this.functions[this.cut];
  }

  /** 1 for each frame whose function or place passes the test. */
  matching(test) {
    const byName = this.names.map((name, i) => test(name) || (this.fullNames[i] && test(this.fullNames[i])));
    return Uint8Array.from(this.functions, (name, frame) =>
      byName[name] || test(this.place(frame)) ? 1 : 0,
    );
  }

  /** [line number, text] around the frame's line; empty if the source was not found. */
  excerpt(frame) {
    const known = this.sources[this.files[frame]]?.lines ?? {};
    const line = this.lines[frame];
    if (!(line in known)) return [];
    return [-3, -2, -1, 0, 1, 2]
      .map((step) => [line + step, known[line + step]])
      .filter(([at]) => at in known);
  }
}

/** The frames of many stacks, innermost first: stack i is frames[starts[i]] up to frames[starts[i + 1]]. */
class Stacks {
  constructor(starts, frames) {
    this.starts = starts;
    this.frames = frames;
    this.count = starts.length - 1;
  }

  of(stack) {
    return this.frames.subarray(this.starts[stack], this.starts[stack + 1]);
  }
}

/**
 * What a search finds in a heap: in any frame, shown or hidden, and in the name of the allocator.
 * A position is an index into the frames of the heap's whole stacks.
 */
class Matches {
  constructor(heap, test) {
    this.heap = heap;
    this.frames = heap.frames.matching(test);
    this.allocators = heap.allocatorNames.map((name) => Boolean(name) && test(name));
  }

  /** The allocator counts with the stack's first position. */
  between(stack, from, to) {
    const { stacks, allocators } = this.heap;
    if (from === stacks.starts[stack] && this.allocators[allocators[stack]]) return true;
    for (let at = from; at < to; at++) if (this.frames[stacks.frames[at]]) return true;
    return false;
  }

  inStack(stack) {
    const { starts } = this.heap.stacks;
    return this.between(stack, starts[stack], starts[stack + 1]);
  }

  /** In the site, or in what it called to get the memory. */
  atSite(stack) {
    const start = this.heap.stacks.starts[stack];
    return this.between(stack, start, start + this.heap.siteDepths[stack] + 1);
  }

  /** In one frame of the `shown` stacks, or in the hidden ones that it stands for. */
  atShown(shown, stack, at) {
    const from = at === shown.starts[stack] ? this.heap.stacks.starts[stack] : shown.ends[at - 1];
    return this.between(stack, from, shown.ends[at]);
  }
}

/** One heap (see heaps.py). `values[field][stack]` is a number of the profile. `family` is every heap of its process. */
class Heap {
  constructor({ frames, rows, ...rest }, column) {
    const mapped = (named, convert) =>
      Object.fromEntries(Object.entries(named).map(([name, each]) => [name, convert(each)]));
    Object.assign(this, rest);
    this.frames = new Frames(frames);
    this.stacks = new Stacks(column(rows.starts), column(rows.frames));
    this.siteDepths = column(rows.siteDepths);
    this.sites = this.siteDepths.map((depth, stack) => this.stacks.frames[this.stacks.starts[stack] + depth]);
    this.allocators = column(rows.allocators);
    this.allocatorNames = rows.allocatorNames;
    const zeros = new Float64Array(this.stacks.count);
    this.values = mapped(rows.values, (reference) => (reference ? column(reference) : zeros));
    // With --base, `changes[metric]` has each stack's `base` and `values`, paired as `memlab diff` pairs them.
    this.changes = mapped(rows.changes, ([before, after]) => ({
      base: column(before),
      values: column(after),
    }));
    this.retained &&= new Heap(this.retained, column);
    this.cpu &&= new Heap(this.cpu, column);
    this.ownMappings &&= new Heap(this.ownMappings, column);
    this.holders &&= new Holders(this.holders, this.growth);
    if (this.outstanding) Object.assign(this.outstanding, mapped(this.outstanding.columns, column));
    this.simplified = new Map();
    this.hasBase = Object.keys(this.changes).length > 0;
  }

  /**
   * Each stack from its site outwards, as in the tables and the terminal, without the runtime's frames and with one
   * frame for a function's calls to itself. A shown frame stands for the whole stack's positions up to its `ends`.
   */
  shownStacks({ allFrames = this.allFrames, recursion = false } = {}) {
    if (this.ofHolders) allFrames = recursion = true;
    if (this.ofCpu) allFrames = true;
    const key = `${allFrames} ${recursion}`;
    if (this.simplified.has(key)) return this.simplified.get(key);
    const { starts, frames, count } = this.stacks;
    const { outsideRuntime, functions } = this.frames;
    const shown = new Stacks(new Uint32Array(starts.length), new Uint32Array(frames.length));
    shown.ends = new Uint32Array(frames.length);
    let used = 0;
    for (let stack = 0; stack < count; stack++) {
      const first = starts[stack] + (allFrames ? 0 : this.siteDepths[stack]);
      // A stack that is all the runtime's stays whole.
      const whole = allFrames || !outsideRuntime[frames[first]];
      for (let at = first; at < starts[stack + 1]; at++) {
        if (!whole && !outsideRuntime[frames[at]]) continue;
        if (recursion || at === first || functions[frames[at]] !== functions[shown.frames[used - 1]])
          shown.frames[used++] = frames[at];
        shown.ends[used - 1] = at + 1;
      }
      shown.ends[used - 1] = starts[stack + 1];
      shown.starts[stack + 1] = used;
    }
    this.simplified.set(key, shown);
    return shown;
  }

  /** What the search in the address finds, or null without one. */
  matches() {
    const test = searched();
    return test && new Matches(this, test);
  }

  isCut(stack) {
    return this.frames.isCut(this.stacks.frames[this.stacks.starts[stack + 1] - 1]);
  }

  metric(key) {
    return this.metrics.find((metric) => metric.key === key);
  }

  /** Each stack's change from the base. */
  differences(metric) {
    const { base, values } = this.changes[metric];
    return (this.changes[metric].differences ??= values.map((now, stack) => now - base[stack]));
  }

  value(field, stack) {
    return this.values[field]?.[stack] ?? 0;
  }

  /** {frame, stacks, sum} for each source line with stacks whose value is not zero; largest first. */
  bySite(values) {
    const sites = new Map();
    for (let stack = 0; stack < values.length; stack++) {
      if (!values[stack]) continue;
      const line = this.frames.sourceLines[this.sites[stack]];
      if (!sites.has(line)) sites.set(line, { frame: line, stacks: [], sum: 0 });
      sites.get(line).stacks.push(stack);
      sites.get(line).sum += values[stack];
    }
    return [...sites.values()].sort((a, b) => Math.abs(b.sum) - Math.abs(a.sum));
  }

  /** The stacks that have some of this field, largest first. */
  ranked(field) {
    const values = this.values[field] ?? [];
    const stacks = [];
    for (let stack = 0; stack < values.length; stack++) if (values[stack]) stacks.push(stack);
    return stacks.sort((a, b) => values[b] - values[a]);
  }
}

function sumOf(values, stacks) {
  return stacks.reduce((sum, stack) => sum + values[stack], 0);
}
