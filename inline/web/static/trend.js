// One measurement of one product over time, with its limits, and the changes of lot and model.

import { get } from "./api.js";
import { asText, axis, COLORS, chart, rule } from "./charts.js";
import { h, note, redraw } from "./dom.js";
import * as live from "./live.js";
import { section } from "./sections.js";
import { rangeOf } from "./widgets.js";
import {
  amount,
  clock,
  counted,
  dateAndTime,
  isOfTheMaterial,
  measurementNames,
  title,
  titleWithUnit,
  withUnit,
} from "./words.js";

const LONG_TIMEOUT_MS = 65_000;
const TIME_AXIS = { type: "date", tickformatstops: [{ dtickrange: [null, 59_000], value: "%H:%M:%S" }] };
const TICKS = 3;
const MOST_LABELS = 6;
const MOST_MARKS = 30; // more would hide the data

/** The first that the product has a limit on. */
export function mainMeasurement(product) {
  const names = measurementNames();
  const hasALimit = (name) => Object.values(rangeOf(live.limits, product, name)).some(Number.isFinite);
  return names.find(hasALimit) ?? names.find(isOfTheMaterial) ?? names[0];
}

/** `about` gives the product, the measurement, and the query of the period. */
export function trendSection({ about, period, size, everyMs }) {
  const drawing = chart("Trend", size);
  const caption = h("p");
  const footnote = h("p.soft");

  async function load({ product, measurement }) {
    if (!measurement) return { points: [] };
    const query = period();
    const [{ points }, { baselines }] = await Promise.all([
      get("trend", { product, measurement, ...query }, LONG_TIMEOUT_MS),
      get("baselines"),
    ]);
    const baseline = Object.hasOwn(baselines, product || "all") ? baselines[product || "all"] : null;
    const range = rangeOf(live.limits, product, measurement);
    return { product, measurement, points, baseline, range, isByPart: Boolean(query.latest) };
  }

  function draw(trend) {
    const { product, measurement, points, baseline } = trend;
    if (!points.length)
      return note(product ? `No part has been measured as ${product} in this period.` : "Nothing yet.");
    redraw(caption, product ? `${title(measurement)} of ${product}` : title(measurement), (text) => h("b", text));
    redraw(footnote, `${summary(measurement, points)} ${learning(baseline)}`, (text) => text);
    return [caption, drawing.show(figure(trend)), footnote];
  }

  return section({ about, version: () => live.limits.id, everyMs, load, draw });
}

function summary(name, points) {
  const parts = points.reduce((sum, point) => sum + point.parts, 0);
  const mean = points.reduce((sum, point) => sum + point.parts * point.mean, 0) / parts;
  const thinned = parts > points.length ? " Each point is a mean of several, and the shading is their range." : "";
  return `${counted(parts, "part")}, with a mean of ${amount(name, mean)}.${thinned}`;
}

const learning = (baseline) =>
  baseline?.needs
    ? `Control limits come after ${counted(Math.max(1, baseline.needs - baseline.parts), "more part")}.`
    : "";

function figure({ measurement, points, baseline, range, isByPart }) {
  const [low, , high] = baseline?.bands[measurement] ?? [];
  // The latest parts stand side by side, or one stop of the belt would squeeze them all together.
  const x = points.map((point, place) => (isByPart ? place : `${dateAndTime(point.time)}${point.time.slice(19, 23)}`));
  const changes = changesAmong(x, points);
  const isOutside = (point) =>
    point.most > range.max || point.least < range.min || point.most > high || point.least < low;
  const means = {
    x,
    y: points.map((point) => point.mean),
    text: points.map((point) => asText(hoverText(measurement, point))),
    hovertemplate: "%{text}<extra></extra>",
    mode: "lines+markers",
    line: { color: COLORS.data, width: 1.3 },
    marker: {
      color: points.map((point) => (isOutside(point) ? COLORS.outside : COLORS.data)),
      symbol: points.map((point) => (isOutside(point) ? "diamond" : "circle")),
      size: points.map((point) => (isOutside(point) ? 9 : points.length > 200 ? 2 : 5)),
      line: { width: 0 },
      opacity: 1,
    },
  };
  const control = { dash: "dash", color: COLORS.soft, side: "middle" };
  const rules = [
    rule(low, "control limit", control),
    rule(high, "control limit", control),
    rule(range.min, `min ${withUnit(measurement, range.min)}`),
    rule(range.max, `max ${withUnit(measurement, range.max)}`),
  ].filter((level) => Number.isFinite(level.y0));
  const heights = [...points.flatMap((point) => [point.least, point.most]), ...rules.map((level) => level.y0)];
  const [least, most] = [Math.min(...heights), Math.max(...heights)];
  const room = 0.14 * (most - least) || 1; // for the label of the highest rule
  return {
    data: [...spread(x, points), means],
    layout: {
      xaxis: isByPart ? axisByPart(points) : TIME_AXIS,
      yaxis: axis(titleWithUnit(measurement), { range: [least - room / 2, most + room] }),
      shapes: [...rules, ...changes.map(changeLine)],
      annotations: changes.length > MOST_LABELS ? [] : changes.map(changeLabel),
    },
  };
}

function axisByPart(points) {
  const places = Array.from({ length: TICKS }, (_, tick) => Math.floor(((tick + 0.5) * points.length) / TICKS));
  const tickvals = [...new Set(places)];
  const ticktext = tickvals.map((place) => clock(points[place].time).replace(" ", "<br>"));
  return { type: "linear", tickvals, ticktext, tickangle: 0 };
}

function hoverText(name, point) {
  const which = point.parts > 1 ? `mean of ${point.parts} parts` : `part ${point.seq}`;
  return `${amount(name, point.mean)} · ${which} · ${dateAndTime(point.time)}${point.lot ? ` · lot ${point.lot}` : ""}`;
}

function spread(x, points) {
  if (points.every((point) => point.parts === 1)) return [];
  const edge = (key) => ({
    x,
    y: points.map((point) => point[key]),
    mode: "lines",
    line: { width: 0 },
    hoverinfo: "skip",
  });
  return [edge("least"), { ...edge("most"), fill: "tonexty", fillcolor: "#24506e33" }];
}

function changesAmong(x, points) {
  const changes = points.flatMap((point, place) => {
    const before = points[place - 1] ?? point;
    const lot = point.lot !== before.lot && (point.lot ? `lot ${point.lot}` : "no lot");
    const isNewModel = point.models !== before.models;
    const text = [lot, isNewModel && "new model"].filter(Boolean).join(", ");
    return text ? [{ at: x[place], text, isNewModel }] : [];
  });
  return changes.length > MOST_MARKS ? changes.filter((change) => change.isNewModel) : changes;
}

const changeLine = ({ at }) => ({
  type: "line",
  yref: "paper",
  x0: at,
  x1: at,
  y0: 0,
  y1: 1,
  line: { color: COLORS.soft, dash: "dot", width: 1.3 },
});

/** Every other one stands lower, so that neighbours do not cover each other. */
const changeLabel = ({ at, text }, place) => ({
  x: at,
  y: 1,
  yref: "paper",
  yanchor: place % 2 ? "top" : "bottom",
  text: asText(text),
  showarrow: false,
  bgcolor: "#fff",
});
