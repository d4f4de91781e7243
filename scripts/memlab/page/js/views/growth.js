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
    const { total, steadySites, sites, holders } = heap.growth;
    const { moments } = sites;
    const [first, last] = [total.values[0], total.values.at(-1)];
    const alarm = (raised) => ({ class: raised ? "card alarm" : "card" });
    return [
      el(
        "div",
        { class: "cards" },
        card(
          "The heap",
          SHAPES.find(({ key }) => key === total.shape).label,
          isSteady(total) ? total.rate : "as a whole",
          alarm(isSteady(total)),
        ),
        card("Sites that grow steadily", formatCount(steadySites), "after start-up", alarm(steadySites > 0)),
        card("At the last checkpoint", formatBytes(last), [
          changeBadge(last - first, "bytes"),
          " from the first",
        ]),
        card(
          "Checkpoints",
          formatCount(moments.length),
          `over ${formatTime(moments.at(-1).ms - moments[0].ms, "ms")}`,
        ),
      ),
      el(
        "div",
        { class: "halves" },
        holders.series.length > 0 &&
          growthPanel("holder", holders, null, (key, series, look) => growingHolder(key, heap, series, look)),
        growthPanel("site", sites, total, (key, series, look) => growingSite(key, heap, series, look)),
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
            [el("span", { class: "via" }, noun), holderLabel(each.above?.[0] ?? each.label)],
            address.linkTo("growth"),
            growthLook(moments, each, "var(--bad)"),
          ),
        );
    const found = [...entries("in", growth.holders), ...entries("from", growth.sites)];
    const summary = `over ${plural(growth.sites.moments.length, "checkpoint")}`;
    return found.length > 0
      ? findingSection("growing", "Steady growth", summary, found)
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

function growthLook(moments, series, colour) {
  return {
    amount: isSteady(series) ? series.rate : formatBytes(series.values.at(-1)),
    picture: sparkline(moments, series.values, colour),
  };
}

/** The first few series of each kind are in the chart, and share their colour with their record. */
function growthPanel(noun, { moments, series }, total, entry) {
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
    panel(`By ${noun}`, hint, new LineChart(moments, lines).node, SHAPES.map(section)),
    { id: `growth-${noun}s` },
    [],
  );
}

function growthFacts({ values }) {
  const [first, last] = [values[0], values.at(-1)];
  return factList([
    ["First", formatInFull(first)],
    ["Last", formatInFull(last)],
    ["Change", changeBadge(last - first, "bytes")],
    ["Highest", formatInFull(Math.max(...values))],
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
      growthFacts(series),
      field && stackGroup(key, heap, series.stacks, heap.values[field], { measure }),
    );
  };
  return record(key, [holderLabel(series.label), trail], body, look);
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
      growthFacts(series),
      el("ol", { class: "frames" }, [root, ...path].map(step)),
      href && el("a", { href }, "Show it among the holders"),
    );
  return record(key, [holderLabel(root), holderTrail(path)], body, look);
}
