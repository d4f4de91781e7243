// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers as people read them, and the round values that an axis shows.

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const TIME_UNITS = [
  [1, "ms"],
  [1000, "s"],
  [60_000, "min"],
  [3_600_000, "h"],
];
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });
const significant = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });

function formatCount(count) {
  return grouped.format(count);
}

function inByteUnits(bytes) {
  let power = 0;
  while (power < BYTE_UNITS.length - 1 && Math.abs(bytes) >= 1023.95) {
    bytes /= 1024;
    power++;
  }
  return [bytes, BYTE_UNITS[power]];
}

function formatBytes(bytes) {
  const [number, unit] = inByteUnits(bytes);
  return `${unit === "B" ? formatCount(number) : number.toFixed(1)} ${unit}`;
}

/** For axes and bucket bounds: "4 KiB" and "1.25 MiB". */
function formatRoundBytes(bytes) {
  const [number, unit] = inByteUnits(bytes);
  return `${significant.format(number)} ${unit}`;
}

function formatAmount(value, unit) {
  if (unit === "microseconds") return formatTime(value / 1000, "ms");
  return unit === "bytes" ? formatBytes(value) : formatCount(value);
}

/** "1,234,567 B", where formatAmount gives "1.2 MiB". */
function formatExact(value, unit) {
  if (unit === "microseconds") return formatAmount(value, unit);
  return formatCount(value) + (unit === "bytes" ? " B" : "");
}

/** "1.2 MiB (1,234,567 B)", for wherever there is room. */
function formatInFull(value, unit = "bytes") {
  const [rounded, exact] = [formatAmount(value, unit), formatExact(value, unit)];
  return rounded === exact ? exact : `${rounded} (${exact})`;
}

/** The rounded amount, with the exact one as its tip. */
function amountText(value, unit = "bytes") {
  return el("span", { title: unit === "bytes" && formatExact(value, unit) }, formatAmount(value, unit));
}

/** The line under a card's rounded size. */
function exactDetail(bytes, detail) {
  return [bytes >= 1024 && `${formatExact(bytes, "bytes")} `, detail];
}

function bytesInBlocks(bytes, blocks) {
  return [amountText(bytes), ` in ${plural(blocks, "block")}`];
}

function formatChange(change, unit, format = formatAmount) {
  return change ? (change > 0 ? "+" : "−") + format(Math.abs(change), unit) : "no change";
}

function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${(percent < 100 ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

function formatTime(time, clock) {
  if (clock === "ms") {
    const [length, unit] =
      TIME_UNITS.findLast(([length]) => time >= (length > 1000 ? 2 : 1) * length) ?? TIME_UNITS[0];
    return `${significant.format(time / length)} ${unit}`;
  }
  return clock === "bytes" ? formatBytes(time) : compact.format(time).replace("B", "G");
}

function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function changeBadge(change, unit, format = formatAmount) {
  const look = {
    class: change > 0 ? "grew" : change < 0 && "shrank",
    title: formatChange(change, unit, formatExact),
  };
  return el("span", look, formatChange(change, unit, format));
}

/** [time, text] for an axis, in the one unit that suits its step. */
function timeTicks(from, to, wanted, clock) {
  if (clock !== "ms") return ticks(from, to, wanted, clock).map((time) => [time, formatTime(time, clock)]);
  const [length, unit] = TIME_UNITS.findLast(
    ([length]) => length > 1000 && to - from >= 0.5 * wanted * length,
  ) ?? [1];
  return ticks(from / length, to / length, wanted).map((count) => [
    count * length,
    unit ? `${count} ${unit}` : formatTime(count, clock),
  ]);
}

/** About `wanted` round whole numbers from low to high. Bytes step by a power of two. */
function ticks(low, high, wanted, unit) {
  const least = Math.max((0.8 * (high - low)) / wanted, 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step =
    unit === "bytes"
      ? 2 ** Math.ceil(Math.log2(least))
      : decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
  const first = Math.ceil(low / step) || 0;
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}
