// The guided calibration, on the Instrument page.

import { send } from "../actions.js";
import { facts, field, folded, h, note, table } from "../dom.js";
import { form, given, InputError, numberIn, numberInput, refuse } from "../forms.js";
import { answering, guidance, isRunning } from "../guide.js";
import * as live from "../live.js";
import { view } from "../sections.js";
import { assessment } from "../widgets.js";
import { haltButton } from "./line.js";

const COLUMNS = {
  band: "Band",
  residual_px: "Miss of the lens model (px)",
  coverage_pct: "View covered (%)",
  edge_width_px: "Edge width (px)",
  saturated_pct: "Saturated (%)",
  invalid_pct: "Unusable (%)",
  noise_pct: "Noise (%)",
  white_pct: "White level (%)",
};

const typed = {}; // it outlives a visit to another page

function planForm(reload) {
  const heights = live.station.heights_mm;
  // Each has its words, its usual value, and the least and the most that it can be.
  const questions = {
    columns: ["Corners along", 17, 3, 100],
    rows: ["Corners across", 12, 3, 100],
    square: ["Square (mm)", 40, 0.1, 500],
    white: ["White plate (%)", 95, 10, 100],
    low: ["Lowest fill (mm)", heights[0] ?? 20, 0, 800],
    high: ["Highest fill (mm)", heights.at(-1) ?? 140, 0, 800],
  };
  const fields = Object.entries(questions).map(([name, [text, usual]]) => {
    const oninput = ({ target }) => (typed[name] = target.value);
    return field(text, numberInput({ name, ...given(usual), value: typed[name] ?? usual, required: true, oninput }));
  });
  const halt = view(() => live.status.state, haltButton, "div");

  async function start(inputs) {
    const read = (name) => {
      const [what, , least, most] = questions[name];
      const number = numberIn(inputs[name], what, name === "white" ? "white_pct" : "");
      const isACount = name === "columns" || name === "rows";
      if (number === null || number < least || number > most || (isACount && !Number.isInteger(number))) {
        refuse(inputs[name], `${what}: give a ${isACount ? "whole " : ""}number from ${least} to ${most}.`);
      }
      return number;
    };
    const plan = {
      columns: read("columns"),
      rows: read("rows"),
      square_mm: read("square"),
      white_reflectance: read("white") / 100,
      heights_mm: [read("low"), read("high")],
    };
    if (read("low") > read("high")) refuse(inputs.low, "The lowest fill is above the highest.");
    if (live.status.state !== "halted") throw new InputError("Halt the station first, and clear the belt.");
    await send("POST", "calibration", plan);
    await reload();
  }

  const need = note("Halt the station and clear the belt. You need the checkerboard and the white plate.");
  const row = h("div.row", fields, h("button.main", "Calibrate"), halt.node);
  return { node: form("form.stack", [need, row], start), update: halt.update };
}

function report(job) {
  const columns = Object.keys(job.bands[0]);
  const heads = columns.map((column) => COLUMNS[column]);
  const details = folded("Details", facts(job.facts), table("Report", heads, job.bands.map(Object.values)));
  return [assessment(job.text, job.findings), details];
}

/** `latest` gives the job's state, and `reload` fetches it. */
export function calibrationGuide(latest, reload) {
  function draw(job) {
    const answer = answering(job, "calibration/answer", reload);
    switch (job?.stage) {
      case "doubting":
        return [report(job), h("div.row", answer("Discard it", true, "main"), answer("Use it anyway", false))];
      case "done":
        return [report(job), h("p", h("b", "It was put in force."))];
      default:
        return guidance(job, answer);
    }
  }

  const progress = view(latest, draw);
  const plan = planForm(reload);

  function update() {
    progress.update();
    plan.update();
    plan.node.hidden = isRunning(latest());
  }
  return { node: [progress.node, plan.node], update };
}
