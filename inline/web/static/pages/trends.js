import { choicesIn, halfTypedDate, rememberChoices } from "../address.js";
import { field, h, note, panel, select, warning } from "../dom.js";
import * as live from "../live.js";
import { view } from "../sections.js";
import { mainMeasurement, trendSection } from "../trend.js";
import { measurementNames, titleWithUnit } from "../words.js";

const HOUR_MS = 3_600_000;
const LATEST_PARTS = 200;
const EVERY_MS = 15_000;
const PERIODS = [
  ["", `The last ${LATEST_PARTS} parts`],
  ["1", "The last hour"],
  ["8", "The last 8 hours"],
  ["24", "The last 24 hours"],
  ["168", "The last 7 days"],
  ["720", "The last 30 days"],
  ["chosen", "From … to …"],
];
const KEY =
  "Solid lines are today's product limits, and dashed lines are the control limits. A red diamond lies beyond one. " +
  "Dotted lines mark a new lot or model. Point at a part to see its value.";

export function trends({ choices }) {
  const { products } = live.station;
  const names = measurementNames().map((name) => [name, titleWithUnit(name)]);
  const ends = [
    field("From", h("input", { name: "since", type: "datetime-local", value: choices.since })),
    field("To", h("input", { name: "until", type: "datetime-local", value: choices.until })),
  ];
  const form = h(
    "form.row",
    { onchange: () => rememberChoices(choicesIn(form)), onsubmit: () => false },
    products.length > 0 &&
      field("Product", select({ name: "product" }, products, choices.product ?? live.status.product)),
    field("Measurement", select({ name: "measurement" }, names, choices.measurement, "The one with a limit")),
    field("Period", select({ name: "hours" }, PERIODS, choices.hours)),
    ends,
  );

  function about() {
    const chosen = choicesIn(form);
    return { ...chosen, measurement: chosen.measurement || mainMeasurement(chosen.product) };
  }

  function period() {
    const { hours, since, until } = choicesIn(form);
    if (hours === "chosen" && (since || until)) return { since, until };
    if (Number(hours)) return { since: new Date(Date.now() - hours * HOUR_MS).toISOString() };
    return { latest: LATEST_PARTS };
  }

  function showEnds() {
    for (const end of ends) end.hidden = form.elements.hours.value !== "chosen";
  }

  const dates = view(
    () => halfTypedDate(form),
    (mistake) => mistake && warning(mistake),
  );
  const trend = trendSection({ about, period, size: "large", everyMs: EVERY_MS });
  return {
    node: panel("Trends", form, dates.node, trend.node, note(KEY)),
    parts: [{ update: showEnds }, dates, trend],
  };
}
