// What several pages show about a result. None of it knows any recipe.

import { folded, h, note, swatch } from "./dom.js";
import * as live from "./live.js";
import { amount, isIntervalEnd, perCentOf, plain, rounded, sieveOf, title, withUnit } from "./words.js";

const MARKS = { pass: "✓", reject: "✕", manual: "?" };

export const productOf = (result) => result.expected_product ?? result.label;
export const isValidlyMeasured = (result) => result.verdict !== "manual" || result.reason_code === "too_close_to_limit";
export const chip = (verdict) => h(`span.chip.${verdict}`, `${MARKS[verdict]} ${verdict}`);
export const partLink = (seq) => h("a", { href: `#part/${seq}` }, String(seq));
export const legend = (classes = live.station.legend) =>
  h(
    "div.row",
    classes.map(({ name, rgb }) => h("span", swatch(rgb), name)),
  );

export const headline = (kind, word, subject, why, caption) =>
  h(
    `div.verdict.${kind}`,
    word && h("strong", word),
    h("div", h("b", subject), h("span.why", why)),
    caption && h("span", caption),
  );

export function banner(result, caption) {
  const advice = live.station.advice[result.reason_code] ?? "";
  const word = `${MARKS[result.verdict]} ${result.verdict}`;
  return headline(result.verdict, word, result.label, `${plain(result.reason)}. ${advice}`, caption);
}

/** Whether something is good, and why. */
export function assessment(verdict, findings, isGood = findings.every((finding) => finding.ok)) {
  const worstFirst = findings.toSorted((one, other) => one.ok - other.ok);
  const items = worstFirst.map(({ ok, text }) => h(ok ? "li" : "li.bad", `${ok ? "✓" : "✕"} ${text}`));
  return [h(`h3.notice.${isGood ? "low" : "medium"}`, `${isGood ? "✓" : "✕"} ${verdict}`), h("ul.lines", items)];
}

/** The tightest of a product's own range and the one for all products. */
export function rangeOf(limits, product, name) {
  const ranges = [product?.toLowerCase(), "all"].map((key) => limits.limits[key]?.[name] ?? {});
  return {
    min: Math.max(...ranges.map((range) => range.min ?? -Infinity)),
    max: Math.min(...ranges.map((range) => range.max ?? Infinity)),
  };
}

function gauge(value, low, high, { min, max }) {
  const ends = [low, high, min, max].filter(Number.isFinite);
  const margin = (Math.max(...ends) - Math.min(...ends)) / 4 + Math.abs(value) / 5 || 1;
  const [left, right] = [Math.min(...ends) - margin, Math.max(...ends) + margin];
  const x = (at) => 100 * Math.min(1, Math.max(0, (at - left) / (right - left)));
  return h(
    "svg",
    { viewBox: "0 0 100 10", preserveAspectRatio: "none", "aria-hidden": "true" },
    h("rect", { y: 2, width: 100, height: 6, fill: "#c3c8cb" }),
    h("rect", { x: x(min), y: 2, width: Math.max(0, x(max) - x(min)), height: 6, fill: "#8fb0c8" }),
    h("rect", { x: x(low), y: 4, width: x(high) - x(low), height: 2, fill: "currentColor" }),
    h("rect", { x: x(value) - 0.8, width: 1.6, height: 10, fill: "currentColor" }),
  );
}

function measurement(name, values, range) {
  const value = values[name];
  const [low, high] = ["low", "high"].map((end) => values[`${name}_${end}`] ?? value);
  const bounds = Object.entries(range).filter(([, end]) => Number.isFinite(end));
  const isOutside = low > range.max || high < range.min;
  const isUnsure = !isOutside && (high > range.max || low < range.min);
  const mark = isOutside ? (low > range.max ? "▲ " : "▼ ") : isUnsure ? "? " : "";
  const details = [
    high > low && `likely ${rounded(low)} to ${amount(name, high)}`,
    ...bounds.map(([end, limit]) => `${end} ${withUnit(name, limit)}`),
  ].filter(Boolean);
  return h(
    `div.measure.${isOutside ? "reject" : isUnsure ? "manual" : ""}`,
    h("span", title(name)),
    h("b", mark + amount(name, value)),
    details.length > 0 && h("small", details.join(" · ")),
    bounds.length > 0 && gauge(value, low, high, range),
  );
}

const isADetailOfACurve = (name) => sieveOf(name) || ![0, 50].includes(perCentOf(name)) || name.startsWith("outlined_");

/** Those with limits come first. A curve's other points are folded away, or left out if `isBrief`. */
export function measurements(result, limits, isBrief = false) {
  const names = Object.keys(result.measurements);
  const rows = names
    .filter((name) => !isIntervalEnd(name, names))
    .map((name) => ({ name, range: rangeOf(limits, productOf(result), name) }));
  const hasLimits = ({ range }) => Object.values(range).some(Number.isFinite);
  rows.sort((one, other) => hasLimits(other) - hasLimits(one));
  if (!rows.length) return note("Nothing was measured.");

  function draw({ name, range }) {
    const row = measurement(name, result.measurements, range);
    if (!isValidlyMeasured(result)) row.classList.remove("reject", "manual");
    return row;
  }
  const details = rows.filter((row) => !hasLimits(row) && isADetailOfACurve(row.name));
  return [
    rows.filter((row) => !details.includes(row)).map(draw),
    !isBrief && details.length > 0 && folded("The whole curve", details.map(draw)),
    !isValidlyMeasured(result) && note("The part is manual, so do not rely on these."),
  ];
}
