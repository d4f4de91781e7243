// SPDX-License-Identifier: GPL-2.0-or-later
// The address holds the whole view, as in "#flame?metric=live&search=parse". A control reads its state from
// there when it is built, and writes each change, so a reload, Back and a copied link all show the same.

// Browsers refuse more than about ten changes of the address a second, and a held key makes more.
const WRITE_EVERY_MS = 100;
// These choose the profile that every tab shows.
const SUBJECT_WORDS = ["scope", "heap"];
// These count the stacks or points of one heap, so they mean nothing in another.
const NUMBERED_WORDS = /^(open|closed|more-.*|zoom|at|range|holder|unfolded|sort.*)$/;

const address = {
  tab: "",
  words: new URLSearchParams(),
  /** While a view is built from the address, what it sets is not the reader's doing. */
  isBeingShown: false,

  read() {
    const [, tab, query] = location.hash.match(/^#?([^?]*)\??(.*)/s);
    clearTimeout(this.timer);
    Object.assign(this, { tab, words: new URLSearchParams(query), timer: null, lastGradual: null });
  },

  get(word) {
    return this.words.get(word);
  },

  /** The whole numbers in a word such as "3.17.20". */
  numbers(word) {
    return (this.get(word)?.match(/\d+/g) ?? []).map(Number);
  },

  /**
   * A list repeats its word, and null or "" removes it. Back undoes each call, but for two cases that count as one
   * step: the calls of one event, and a run of `gradual` calls for one word, such as the keys of a search.
   */
  set(changes, { gradual = false } = {}) {
    const words = new URLSearchParams(this.words);
    for (const [word, value] of Object.entries(changes)) {
      const values = present([value]).map(String);
      if (String(values) === String(words.getAll(word))) continue;
      words.delete(word);
      for (const each of values) words.append(word, each);
    }
    if (this.isBeingShown || String(words) === String(this.words)) return;

    const continues = this.isInEvent || (gradual && this.lastGradual === Object.keys(changes)[0]);
    if (!continues) this.flush();
    this.words = words;
    if (!this.isInEvent) {
      this.lastGradual = gradual && Object.keys(changes)[0];
      this.isInEvent = true;
      queueMicrotask(() => (this.isInEvent = false));
    }
    if (!continues) this.write("pushState");
    else if (!this.lastGradual) this.write("replaceState");
    else this.timer ??= setTimeout(() => this.flush(), WRITE_EVERY_MS);
  },

  /** Writes a change that still waits. Back would miss it if the page moved on first. */
  flush() {
    if (this.timer) this.write("replaceState");
  },

  write(method) {
    clearTimeout(this.timer);
    this.timer = null;
    history[method](null, "", new URL(fragment(this.tab, this.words), location.href));
  },

  /** Whether the row with this key is open. Only departures from the default are written. */
  isOpen(key, byDefault = false) {
    return this.words.getAll(byDefault ? "closed" : "open").includes(key) !== byDefault;
  },

  setOpen(key, open, byDefault = false) {
    const others = (word) => this.words.getAll(word).filter((each) => each !== key);
    this.set({
      open: [others("open"), open && !byDefault && key],
      closed: [others("closed"), !open && byDefault && key],
    });
  },

  /** A link to a tab of the same heap. */
  linkTo(tab, words = {}) {
    const subject = [...this.words].filter(([word]) => SUBJECT_WORDS.includes(word));
    return fragment(tab, new URLSearchParams([...subject, ...Object.entries(words)]));
  },

  /** A link to this view of another heap or scope. */
  linkToSubject(subject) {
    const kept = [...this.words].filter(([word]) => !NUMBERED_WORDS.test(word) && !(word in subject));
    const chosen = Object.entries(subject).filter(([, value]) => value);
    return fragment(this.tab, new URLSearchParams([...chosen, ...kept]));
  },
};

function fragment(tab, words) {
  return `#${tab}${String(words) && `?${words}`}`;
}
