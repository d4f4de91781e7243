// SPDX-License-Identifier: GPL-2.0-or-later
// The growth tab: what grows steadily over a series of checkpoints, apart from what only looks like it.

const SHAPES = [
  { key: "steady", label: "Grows steadily" },
  { key: "levelled", label: "Levelled off", help: "Start-up, or a cache that has filled" },
  { key: "fluctuating", label: "Rises and falls", help: "Memory that is given back" },
  { key: "flat", label: "Stays level" },
];
const STEADY_COLOURS = [3, 1, 4, 5, 7].map((band) => `var(--band-${band})`);
const OTHER_COLOURS = [0, 2, 6].map((band) => `var(--band-${band})`);

addView({
  id: "growth",
  title: "Growth",
  order: 15,
  applies: (heap) => Boolean(heap.growth),
  render(heap) {
    const { headline, total, processes, steadySites, sites, holders } = heap.growth;
    const { moments } = sites;
    const [first, last] = [total.values[0], total.values.at(-1)];
    const alarm = (raised) => ({ class: raised ? "card alarm" : "card" });
    return [
      el(
        "div",
        { class: "cards" },
        card(
          processes > 1 ? `The heaps of ${formatCount(processes)} processes` : "The heap",
          headline,
          isSteady(total) ? bothRates(total) : "nothing grows steadily",
          alarm(isSteady(total)),
        ),
        card("Sites that grow steadily", formatCount(steadySites), "after start-up", alarm(steadySites > 0)),
        card("At the last checkpoint", formatBytes(last), [
          changeBadge(last - first, "bytes"),
          " from the first",
        ]),
        card(
          processes > 1 ? "Processes" : "Checkpoints",
          formatCount(processes > 1 ? processes : moments.length),
          `over ${formatTime(moments.at(-1).ms - moments[0].ms, "ms")}`,
        ),
      ),
      el(
        "div",
        { class: "halves" },
        holders.series.length > 0 &&
          growthPanel(heap.growth, "holder", holders, null, (key, series, look) =>
            growingHolder(key, heap, series, look),
          ),
        growthPanel(heap.growth, "site", sites, total, (key, series, look) =>
          growingSite(key, heap, series, look),
        ),
      ),
    ];
  },
  finding({ growth }) {
    if (!growth) return null;
    const entries = (noun, { moments, series }) =>
      series
        .filter(isSteady)
        .slice(0, 2)
        .map((each) =>
          linkRecord(
            [el("span", { class: "via" }, noun), each.above ? holderWay(each) : holderLabel(each.label), abandonedTag(each)],
            address.linkTo("growth"),
            growthLook(moments, each, "var(--bad)"),
          ),
        );
    const found = [...entries("in", growth.holders), ...entries("from", growth.sites)];
    const summary =
      growth.processes > 1
        ? `in ${formatCount(growth.processes)} processes`
        : `over ${plural(growth.sites.moments.length, "checkpoint")}`;
    return isSteady(growth.total)
      ? findingSection("growing", "Steady growth", summary, note(bothRates(growth.total), " in all"), found)
      : findingSection(
          "level",
          el("a", { href: address.linkTo("growth") }, "Nothing grows steadily"),
          summary,
        );
  },
});

function isSteady({ shape }) {
  return shape === "steady";
}

/** Processes have their checkpoints at different times, so a sum over them is interpolated and not exact. */
function sizeFormat({ processes }) {
  return processes > 1 ? formatBytes : formatInFull;
}

function bothRates({ rate, workRate }) {
  return workRate ? `${rate}, ${workRate}` : rate;
}

/** The root, and where the path from it ends, which tells two branches of one root apart. */
function holderWay({ above, label, below, isRest, sometimesShared }) {
  const [root, ...path] = [...above, label, ...below];
  const tag = (text) => el("span", { class: "tag" }, text);
  return [
    holderLabel(root),
    holderTrail(path),
    isRest && tag("the rest"),
    sometimesShared && tag("shared at times"),
  ];
}

function workAside({ workRate }) {
  return workRate && el("span", { class: "aside always" }, workRate);
}

function abandonedTag({ stale }) {
  return stale?.abandoned && el("span", { class: "tag grew", title: stale.text }, "stale");
}

function growthLook(moments, series, colour) {
  return {
    amount: {
      steady: series.rate,
      levelled: formatBytes(series.values.at(-1)),
      fluctuating: `up to ${formatBytes(Math.max(...series.values))}`,
    }[series.shape],
    picture: sparkline(moments, series.values, colour),
  };
}

/** The first few series of each kind are in the chart, and share their colour with their record. */
function growthPanel(growth, noun, { moments, series }, total, entry) {
  const colours = new Map();
  const paint = (some, palette) =>
    some.slice(0, palette.length).forEach((each, i) => colours.set(each, palette[i]));
  const range = ({ values }) => Math.max(...values) - Math.min(...values);
  paint(series.filter(isSteady), STEADY_COLOURS);
  paint(
    series.filter((each) => !isSteady(each)).sort((a, b) => range(b) - range(a)),
    OTHER_COLOURS,
  );
  const lines = [...colours].map(([each, colour]) => ({ ...each, colour }));
  if (total) lines.unshift({ ...total, label: { name: "whole heap" }, colour: "var(--muted)", dashed: true });

  const section = ({ key, label, help }) => {
    const members = series.filter(({ shape }) => shape === key);
    const look = (each) => ({
      ...growthLook(moments, each, colours.get(each) ?? "var(--muted)"),
      open: noun === "holder" && each === series[0] && isSteady(each),
    });
    if (members.length === 0) return key === "steady" && findingSection("level", `No ${noun} grows steadily`);
    return findingSection(
      key === "steady" ? "growing" : key,
      label,
      help,
      batchedList(`${noun}-${key}`, members, 5, (each) =>
        entry(`${noun}.${series.indexOf(each)}`, each, look(each)),
      ),
    );
  };
  const hint = total && note("The dashed line is the whole heap");
  return fill(
    panel(`By ${noun}`, hint, new LineChart(moments, lines, sizeFormat(growth)).node, SHAPES.map(section)),
    { id: `growth-${noun}s` },
    [],
  );
}

function growthFacts({ growth }, series) {
  const { values, processes } = series;
  const format = sizeFormat(growth);
  const [first, last] = [values[0], values.at(-1)];
  return factList([
    ...(isSteady(series) && growth.processes > 1
      ? [["Steady in", `${processes} of ${growth.processes} processes`]]
      : []),
    ["First", format(first)],
    ["Last", format(last)],
    ["Change", changeBadge(last - first, "bytes")],
    ["Highest", format(Math.max(...values))],
    ...(series.stale ? [["Stale", series.stale.text]] : []),
  ]);
}

function growingSite(key, heap, series, look) {
  const trail = el(
    "span",
    { class: "place trail" },
    series.callers.map((name) => ` ← ${name}`),
  );
  const body = () => {
    // A profile from the exit may have none of it live any more.
    const field = ["live", "peak", "allocated"].find((each) =>
      series.stacks.some((stack) => heap.value(each, stack)),
    );
    const measure = {
      live: heap.growth.exited ? "Live at exit" : "Live",
      peak: "At the peak",
      allocated: "Ever allocated",
    }[field];
    return el(
      "div",
      { class: "trend" },
      growthFacts(heap, series),
      field && stackGroup(key, heap, series.stacks, heap.values[field], { measure }),
    );
  };
  return record(key, [holderLabel(series.label), trail, abandonedTag(series), workAside(series)], body, look);
}

function growingHolder(key, heap, series, look) {
  const [root, ...path] = [...series.above, series.label, ...series.below];
  const href = heap.holders?.linkTo(series.deepestId);
  const step = (label) =>
    el(
      "li",
      {},
      label !== root && "→ ",
      holderLabel(label),
      label === series.label && label !== root && el("span", { class: "tag" }, "measured here"),
    );
  const body = () =>
    el(
      "div",
      { class: "trend" },
      growthFacts(heap, series),
      el("ol", { class: "frames" }, [root, ...path].map(step)),
      href && el("a", { href }, "Show it among the holders"),
    );
  return record(key, [holderWay(series), abandonedTag(series), workAside(series)], body, look);
}
