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
  for (const heap of heaps) heap.family = heaps.filter(({ scope }) => scope === heap.scope);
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

  includes(stack, marked) {
    for (let at = this.starts[stack]; at < this.starts[stack + 1]; at++)
      if (marked[this.frames[at]]) return true;
    return false;
  }

  /** Only the marked frames. A stack with none of them stays whole, so that no bytes go missing. */
  keeping(marked) {
    const starts = new Uint32Array(this.starts.length);
    const frames = new Uint32Array(this.frames.length);
    let used = 0;
    for (let stack = 0; stack < this.count; stack++) {
      const whole = !this.includes(stack, marked);
      for (let at = this.starts[stack]; at < this.starts[stack + 1]; at++) {
        if (whole || marked[this.frames[at]]) frames[used++] = this.frames[at];
      }
      starts[stack + 1] = used;
    }
    return new Stacks(starts, frames);
  }

  /** With only the innermost frame of each run that has one key. */
  folding(keys) {
    const starts = new Uint32Array(this.starts.length);
    const frames = new Uint32Array(this.frames.length);
    let used = 0;
    for (let stack = 0; stack < this.count; stack++) {
      for (let at = this.starts[stack]; at < this.starts[stack + 1]; at++) {
        if (used === starts[stack] || keys[this.frames[at]] !== keys[frames[used - 1]])
          frames[used++] = this.frames[at];
      }
      starts[stack + 1] = used;
    }
    return new Stacks(starts, frames);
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
    this.sites = column(rows.sites);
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
    this.holders &&= new Holders(this.holders, this.growth);
    if (this.outstanding) Object.assign(this.outstanding, mapped(this.outstanding.columns, column));
    this.simplified = new Map();
    this.hasBase = Object.keys(this.changes).length > 0;
  }

  /** The stacks with or without the C and C++ runtime's frames, and a function's calls to itself. */
  shownStacks({ runtime = this.allFrames, recursion = false } = {}) {
    if (this.ofHolders) return this.stacks;
    const key = `${runtime} ${recursion}`;
    if (!this.simplified.has(key)) {
      const kept = runtime ? this.stacks : this.stacks.keeping(this.frames.outsideRuntime);
      this.simplified.set(key, recursion ? kept : kept.folding(this.frames.functions));
    }
    return this.simplified.get(key);
  }

  metric(key) {
    return this.metrics.find((metric) => metric.key === key);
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
