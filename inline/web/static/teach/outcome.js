// What training has made, and putting it in force.

import { button } from "../actions.js";
import { chart } from "../charts.js";
import { facts, field, folded, h, note, problem, select, table, toast, warning } from "../dom.js";
import { ask } from "../forms.js";
import * as live from "../live.js";
import { assessment, chip, partLink } from "../widgets.js";
import { capitalised, clock, counted, plain, title } from "../words.js";

const SAMPLES_CHANGED = "The samples have changed since this model was trained. Train again to take that in.";
const DROPPED = "\n"; // no name has this in it

const inWords = (value) => {
  if (Array.isArray(value)) return value.map(inWords);
  return typeof value === "string" && live.station.measurements.includes(value) ? title(value) : value;
};

function details(candidate) {
  const tables = Object.entries(candidate.tables).map(([name, rows]) => [
    h("h3", name),
    table(name, Object.keys(rows[0]).map(capitalised), rows.map(Object.values)),
  ]);
  const pairs = candidate.facts.map(([name, value]) => [name, inWords(value)]);
  return folded("Details", facts(pairs), tables);
}

function comparison({ tried, changes }, isOutdated) {
  const total = Object.values(tried).reduce((sum, count) => sum + count, 0);
  const counts = Object.entries(tried).filter(([, count]) => count);
  const untried = Object.keys(tried).filter((product) => !tried[product]);
  const side = ({ verdict, label }) => h("span", chip(verdict), ` ${label ?? ""}`);
  const rows = changes.map(({ seq, then, now }) => [partLink(seq), side(then), side(now), plain(now.reason)]);
  const listed = counts.map(([product, count]) => `${count} ${product || "of no known product"}`).join(", ");
  return [
    h(
      "h3",
      total ? `Of ${counted(total, "recorded part")}, ${changes.length} would change` : "No part is recorded yet",
    ),
    total > 0 && note(`Both models graded the same parts under the same limits: ${listed}.`),
    total > 0 && untried.length > 0 && warning(`It was not tried on ${untried.join(", ")}, since none is recorded.`),
    isOutdated && warning("The models or limits in force have changed since. Train again for a new comparison."),
    rows.length > 0 && table("Changes", ["Part", "Model in force", "New model", "Why"], rows, "", "cards"),
  ];
}

/** A field for each name that goes, to say what it has become. */
function renameFields(made, newNames, words, dropping) {
  return Object.entries(made).map(([old, renamed]) => {
    const choices = [...newNames.map((name) => [name, `now called ${words(name)}`]), [DROPPED, dropping]];
    const choice = select({ required: true }, choices, renamed, !renamed && "Choose…");
    return {
      node: field(`${words(old)} is`, choice),
      read: () => [old, choice.value === DROPPED ? null : choice.value],
    };
  });
}

function activate({ candidate, nameChanges, samplesHaveChanged }, change) {
  const { made, new_products: newProducts, new_measurements: newMeasurements } = nameChanges;
  const products = renameFields(made.products, newProducts, String, "no longer run: drop its limits");
  const measured = renameFields(made.measurements, newMeasurements, title, "no longer measured: drop its limits");
  const renaming = [...products, ...measured].map((rename) => rename.node);
  const words = [
    samplesHaveChanged && warning(SAMPLES_CHANGED),
    candidate.findings.some((finding) => !finding.ok) && warning(`${candidate.verdict}.`),
    live.limits.corrections &&
      warning(
        "A correction of this model's values must then be fitted again on Lab. Until then, its parts are manual.",
      ),
    h("p", "It grades from the next part on. You can roll it back."),
    renaming.length > 0 && [
      h("p", "The limits, the running product and the PLC's numbers follow a new name."),
      renaming,
    ],
  ];
  return ask("Activate the model", words, "Activate", async () => {
    const read = (fields) => Object.fromEntries(fields.map((rename) => rename.read()));
    await change("POST", "activate", {
      id: candidate.id,
      renames: { products: read(products), measurements: read(measured) },
    });
    const unlimited = live.station.products.filter(
      (name) => !Object.values(live.limits.limits[name.toLowerCase()] ?? {}).some(Boolean),
    );
    const advice = unlimited.length ? ` Give ${unlimited.join(", ")} limits, or every such part is manual.` : "";
    toast(`The model is in force.${advice}`);
  });
}

export function progress({ stage, progress: words, error, laboratorySamples }) {
  if (stage === "training") return h("p", { role: "status" }, `Training… ${words}`);
  return [
    stage === "failed" && problem(`Training has failed. ${plain(error)}`),
    laboratorySamples > 0 && h("p", `Training takes in ${counted(laboratorySamples, "laboratory sample")}.`),
    stage === "idle" && note("Training runs beside the line, and changes nothing until you activate its model."),
  ];
}

export function outcome(made, change) {
  const { candidate, samplesHaveChanged, isActive, isOutdated } = made;
  if (!candidate) return null;
  const activating = button("Activate…", () => activate(made, change), "main");
  return [
    samplesHaveChanged && warning(SAMPLES_CHANGED),
    candidate.verdict && assessment(candidate.verdict, candidate.findings),
    h(
      "div.row",
      isActive ? h("b", "This model is in force.") : activating,
      note(`Trained at ${clock(candidate.trained_at)}.`),
    ),
    candidate.scatter && chart("Estimated against measured", "square").show(candidate.scatter),
    !isActive && comparison(candidate.comparison, isOutdated),
    details(candidate),
  ];
}
