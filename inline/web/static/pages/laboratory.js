import { button, send } from "../actions.js";
import { get, queryString } from "../api.js";
import { asText, axis, COLORS, chart, rule } from "../charts.js";
import { field, folded, h, lines, note, panel, table, toast } from "../dom.js";
import { ask, given, InputError, numberIn, numberInput, refuse } from "../forms.js";
import * as live from "../live.js";
import { section } from "../sections.js";
import { headline, partLink } from "../widgets.js";
import {
  clock,
  counted,
  dateAndTime,
  isOfTheMaterial,
  measurementNames,
  perCentOf,
  plain,
  sieveOf,
  title,
  titleWithUnit,
  unitOf,
  withUnit,
} from "../words.js";
import { corrections } from "./corrections.js";

const EVERY_MS = 4000;

export async function markForLaboratory(seq) {
  if (!seq) throw new InputError("No part has come yet.");
  const sample = await send("POST", "lab-samples", { seq });
  await ask("Laboratory sample", headline("", sample.id, `Part ${seq}`, "Write this on the bag."), "Done");
}

const isOfACurve = (name) => Boolean(sieveOf(name) || perCentOf(name));
const hundredths = (value) => Number(value.toFixed(2));
const signed = (value) => `${value > 0 ? "+" : ""}${hundredths(value)}`;

/** The station's estimates or, where it has none, what it measured of this part. */
function namesToOffer(sample) {
  const measured = measurementNames().filter((name) => name in sample.estimates && isOfTheMaterial(name));
  const usual = live.station.estimates.length ? live.station.estimates : measured;
  const corrected = Object.values(live.limits.corrections ?? {}).flatMap(Object.keys);
  return [...new Set([...usual, ...corrected, ...Object.keys(sample.values)])];
}

/** Only what was changed is sent, so that a colleague's other values stay. */
function enter(sample) {
  const inputs = namesToOffer(sample).map((name) => ({ name, input: numberInput(given(sample.values[name])) }));
  const group = h("input", { value: sample.group, maxlength: 100 });
  const other = { name: h("input", { maxlength: 100 }), value: numberInput({}) };
  const fieldsOf = (isWanted) =>
    inputs.filter(({ name }) => isWanted(name)).map(({ name, input }) => field(titleWithUnit(name), input));
  const fields = [
    fieldsOf((name) => !isOfACurve(name)),
    inputs.some(({ name }) => isOfACurve(name)) &&
      folded(
        "Sieve analysis",
        note("Fill in the sieves that you used, or D values."),
        h("div.row", fieldsOf(sieveOf)),
        h("div.row", fieldsOf(perCentOf)),
      ),
    field("Bucket or group", group),
    folded("Another measurement", field("Its name, with the unit", other.name), field("Its value", other.value)),
  ];
  return ask(`Values of ${sample.id}`, fields, "Save", () => {
    const changed = inputs.filter(({ input }) => input.value !== input.defaultValue);
    const values = Object.fromEntries(changed.map(({ name, input }) => [name, numberIn(input, title(name), name)]));
    const [otherName, otherValue] = [other.name.value.trim(), numberIn(other.value, "Its value")];
    if (otherName && otherValue === null) refuse(other.value, `Give the value of ${otherName}.`);
    if (!otherName && otherValue !== null) refuse(other.name, "Give the other measurement a name.");
    if (otherName) values[otherName] = otherValue;
    const replaces = Object.fromEntries(changed.map(({ name }) => [name, sample.values[name] ?? null]));
    const newGroup = group.value === group.defaultValue ? null : group.value.trim();
    return send("PUT", `lab-samples/${sample.id}`, { values, group: newGroup, replaces });
  });
}

function remove(sample) {
  const words = h("p", "It is no longer compared or trained on. The change log keeps its values.");
  return ask(`Remove ${sample.id}`, words, "Remove", () => send("DELETE", `lab-samples/${sample.id}`));
}

async function importFile() {
  const file = h("input", { type: "file", required: true, accept: ".csv,.tsv,.txt,.xlsx,.xlsm,.xlsb,.xls,.ods" });
  const how = h("p", "A CSV file or a workbook, with the columns “id”, “group” if you like, and one for each value.");
  let imported = null;
  await ask("Import values", [how, field("File", file)], "Import", async () => {
    const [chosen] = file.files;
    imported = await send("POST", `lab-imports${queryString({ file_name: chosen.name })}`, chosen);
  });
  if (!imported) return;
  const said = `${counted(imported.samples, "sample")} got values: ${imported.measurements.map(title).join(", ")}.`;
  const uncompared = imported.measurements.filter((name) => !live.station.measurements.includes(name));
  const remarks = [
    ...uncompared.map((name) => `The station does not measure “${title(name)}”, so that is kept but not compared.`),
    ...imported.left_out.map((why) => `Left out: ${plain(why)}`),
  ];
  if (remarks.length) await ask("Imported", [h("p", said), lines(remarks)], "Done");
  else toast(said);
}

function sampleRow(sample, after) {
  const names = Object.keys(sample.values);
  const estimated = names.length
    ? names
    : live.station.estimates.filter((name) => !isOfACurve(name) || name === "d50_um");
  const compared = (values, words) => (name) =>
    name in values ? withUnit(name, words(values[name])) : "not measured by the station";
  const estimateOf = compared(sample.estimates, hundredths);
  const differenceOf = (name) => (name in sample.differences ? compared(sample.differences, signed)(name) : "–");
  return [
    h("b", sample.id),
    partLink(sample.seq),
    clock(sample.time),
    sample.group,
    names.length ? lines(names.map((name) => `${title(name)} ${withUnit(name, sample.values[name])}`)) : "To come",
    estimated.length ? lines(estimated.map(estimateOf)) : null,
    names.length ? lines(names.map(differenceOf)) : null,
    h("div.row.unbroken", button("Enter", after(enter, sample)), button("Remove", after(remove, sample))),
  ];
}

function differenceChart(name, samples) {
  const known = samples.filter((sample) => name in sample.differences);
  const values = known.map((sample) => sample.differences[name]);
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const points = {
    x: known.map((sample) => sample.id),
    y: values,
    text: known.map((sample, place) =>
      asText(`${sample.id} of ${dateAndTime(sample.time)}: ${withUnit(name, signed(values[place]))}`),
    ),
    hovertemplate: "%{text}<extra></extra>",
    mode: "markers",
    marker: { color: COLORS.data, size: 9 },
  };
  const yaxis = axis(unitOf(name) ? `Difference (${unitOf(name)})` : "Difference");
  return [
    h("p", h("b", title(name)), ` · ${counted(known.length, "sample")}, on average ${withUnit(name, signed(mean))}`),
    chart(title(name)).show({
      data: [points],
      layout: { xaxis: axis("Sample", { type: "category" }), yaxis, shapes: [rule(0, "")] },
    }),
  ];
}

export function laboratory() {
  const after = (job, sample) => () => job(sample).finally(page.reload);

  let valueNames = [];

  function draw({ samples }) {
    valueNames = [...new Set(samples.flatMap((sample) => Object.keys(sample.values)))];
    const heads = ["Id", "Part", "Time", "Group", "Laboratory", "Estimate", "Difference", ""];
    const rows = samples.toReversed().map((sample) => sampleRow(sample, after));
    const compared = [...new Set(samples.flatMap((sample) => Object.keys(sample.differences)))];
    const charts = compared.map((name) => differenceChart(name, samples));
    const advice = note(
      "The points should scatter around zero. If they stay on one side, fit a correction, or train again on Teach.",
    );
    return [
      panel(
        "Laboratory samples",
        h("div", button("Import a file", after(importFile))),
        table("Samples", heads, rows, "None yet. Mark a part with “Lab sample” on the Line page.", "cards"),
      ),
      panel("Laboratory minus estimate", charts.length ? [charts, advice] : note("Nothing to compare yet.")),
    ];
  }

  const page = section({ load: () => get("lab-samples"), draw, everyMs: EVERY_MS, spec: "div.split.wide" });
  const correcting = corrections(() => valueNames);
  return { node: [correcting.node, page.node], parts: [page, ...correcting.parts] };
}
