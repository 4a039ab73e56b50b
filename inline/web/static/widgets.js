// What several pages show about a result. None of it knows any recipe.

import { now, url } from "./api.js";
import { h, shown, swatch, titled } from "./dom.js";

const MARKS = { pass: "✓", reject: "✕", manual: "?" };

export const productOf = (result) => result.expected_product ?? result.label;
export const chip = (verdict) => h(`span.chip.${verdict}`, `${MARKS[verdict]} ${verdict}`);
export const blank = (text = "") => h("div.blank", text);
export const legend = () =>
  h(
    "div.row",
    now.station.legend.map(({ name, rgb }) => h("span", swatch(rgb), name)),
  );

export const thumbnail = (result) =>
  result.has_frames ? h("img", { src: url(`results/${result.seq}/thumbnail.jpg`), alt: "", loading: "lazy" }) : blank();

/** Resolves once the picture can be shown. */
export async function picture(result, kind, alt) {
  if (!result.has_frames) return blank("No picture is kept");
  const image = h("img", { src: url(`results/${result.seq}/${kind}.jpg`), alt });
  return image.decode().then(
    () => image,
    () => blank("No picture is kept"),
  );
}

export const banner = (result, caption) =>
  h(
    `div.verdict.${result.verdict}`,
    h("strong", `${MARKS[result.verdict]} ${result.verdict}`),
    h("div", h("b", result.label), h("span.why", result.reason)),
    h("span", caption),
  );

/** The tightest of a product's own range and the one for all products. */
export function rangeOf(limits, product, name) {
  const ranges = [product?.toLowerCase(), "all"].map((key) => limits.limits[key]?.[name] ?? {});
  return {
    min: Math.max(...ranges.map((each) => each.min ?? -Infinity)),
    max: Math.min(...ranges.map((each) => each.max ?? Infinity)),
  };
}

function gauge(value, { min, max }) {
  const ends = [value, min, max].filter(Number.isFinite);
  const margin = (Math.max(...ends) - Math.min(...ends)) / 4 + Math.abs(value) / 5 || 1;
  const [low, high] = [Math.min(...ends) - margin, Math.max(...ends) + margin];
  const x = (at) => 100 * Math.min(1, Math.max(0, (at - low) / (high - low)));
  return h(
    "svg",
    { viewBox: "0 0 100 10", preserveAspectRatio: "none", "aria-hidden": "true" },
    h("rect", { y: 2, width: 100, height: 6, fill: "#c3c8cb" }),
    h("rect", { x: x(min), y: 2, width: x(max) - x(min), height: 6, fill: "#8fb0c8" }),
    h("rect", { x: x(value) - 0.8, width: 1.6, height: 10, fill: "currentColor" }),
  );
}

export function measurements(result, limits) {
  const values = result.measurements;
  const isEnd = (name) => /_(low|high)$/.test(name) && name.replace(/_(low|high)$/, "") in values;
  const rows = Object.entries(values)
    .filter(([name]) => !isEnd(name))
    .map(([name, value]) => {
      const range = rangeOf(limits, productOf(result), name);
      const [title, unit] = titled(name);
      const bounds = [
        Number.isFinite(range.min) && `min ${range.min}`,
        Number.isFinite(range.max) && `max ${range.max}`,
      ].filter(Boolean);
      const mark = value > range.max ? "▲ " : value < range.min ? "▼ " : "";
      const spread = `${name}_high` in values ? ` ± ${shown(values[`${name}_high`] - value)}` : "";
      const node = h(
        `div.measure.${mark && "reject"}`,
        h("span", title, bounds.length > 0 && ` (${bounds.join(", ")})`),
        h("b", `${mark}${shown(value)}${spread} ${unit}`),
        bounds.length > 0 && gauge(value, range),
      );
      return { node, limited: bounds.length > 0 };
    });
  return rows.length
    ? rows.sort((a, b) => b.limited - a.limited).map((row) => row.node)
    : h("p.soft", "Nothing was measured.");
}

/** A line through `points` ({ x, y, out }), with horizontal `rules` ({ y, text, kind }). */
export function chart(name, points, rules, ends, width = 420, height = 170) {
  if (!points.length) return h("p.soft", "Nothing yet.");
  const box = { left: 40, top: 6, right: width - 6, bottom: height - 20 };
  const scale = (values, from, to, margin) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const pad = margin * (most - least) || 0.5;
    return Object.assign((value) => from + ((to - from) * (value - least + pad)) / (most - least + 2 * pad), {
      least,
      most,
    });
  };
  const x = scale(
    points.map((each) => each.x),
    box.left,
    box.right,
    0.03,
  );
  const y = scale(
    [...points, ...rules].map((each) => each.y),
    box.bottom,
    box.top,
    0.14,
  );
  return h(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name },
    h("rect.frame", { x: box.left, y: box.top, width: box.right - box.left, height: box.bottom - box.top }),
    rules.map((rule) => [
      h(`line.${rule.kind}`, { x1: box.left, x2: box.right, y1: y(rule.y), y2: y(rule.y) }),
      h(
        "text",
        {
          x: rule.kind === "limit" ? box.right - 4 : box.left + 4,
          y: y(rule.y) - 3,
          "text-anchor": rule.kind === "limit" ? "end" : "start",
        },
        rule.text,
      ),
    ]),
    h("polyline.trace", { points: points.map((each) => `${x(each.x)},${y(each.y)}`).join(" ") }),
    points.map((each) => h(`circle.${each.out ? "out" : ""}`, { cx: x(each.x), cy: y(each.y), r: each.out ? 4.5 : 2 })),
    [...new Set([y.least, y.most])].map((value) =>
      h("text", { x: box.left - 4, y: y(value) + 4, "text-anchor": "end" }, String(shown(value))),
    ),
    h("text", { x: box.left, y: height - 4 }, ends[0]),
    h("text", { x: box.right, y: height - 4, "text-anchor": "end" }, ends[1]),
  );
}
