import { button, send } from "../actions.js";
import { get } from "../api.js";
import { field, fill, h, note, panel, select } from "../dom.js";
import { ask, InputError } from "../forms.js";
import { gradingCurve } from "../grading.js";
import * as live from "../live.js";
import { blank, thumbnail, urgentPicture } from "../pictures.js";
import { follow, section, view } from "../sections.js";
import { totalsTable } from "../totals.js";
import { mainMeasurement, trendSection } from "../trend.js";
import { waterSection } from "../water.js";
import { banner, chip, headline, legend, measurements, productOf } from "../widgets.js";
import { clock, measurementNames, plain, title } from "../words.js";
import { markForLaboratory } from "./laboratory.js";

const ANY = "\n"; // no product has this in its name
const STRIP_PARTS = 8;
const TREND_PARTS = 60;
const TREND_MS = 2000;
const TOTALS_MS = 5000;
const PICTURE_PATIENCE_MS = 700;
const LATEST_TIMEOUT_MS = 5000;
const BEHIND_MS = 2500; // a verdict that has been overtaken for so long is taken down

export function haltButton(state) {
  const hasCameras = live.station.has_cameras;
  const resume = hasCameras ? "Check the view and resume" : "Resume";
  if (state === "halted") return button(resume, () => send("POST", "resume"), "main");
  const meanwhile = hasCameras ? "The lights go off, and no part passes" : "New files wait";
  const words = h("p", `${meanwhile} until the station is resumed.`);
  return button("Halt", () => ask("Halt", words, "Halt", () => send("POST", "halt")));
}

function changeRun() {
  const { product: running } = live.status;
  const isUnknown = running !== null && !live.station.products.includes(running);
  const choices = [[ANY, "Any"], ...live.station.products];
  const product = select({ required: true }, choices, running ?? ANY, isUnknown && `${running} is not known: choose…`);
  const lot = h("input", { value: live.status.lot, maxlength: 100 });
  const seen = { product: product.value, lot: lot.value };
  return ask("Product and lot", [field("Product", product), field("Lot", lot)], "Change", () => {
    const chosen = { product: product.value === ANY ? null : product.value, lot: lot.value.trim() || null };
    // What was left alone follows a colleague or the PLC, who may have changed it meanwhile.
    return send("PUT", "running", {
      product: product.value === seen.product ? live.status.product : chosen.product,
      lot: lot.value === seen.lot ? live.status.lot : chosen.lot,
    });
  });
}

/** While no part can pass, that is the news, and not the last verdict. */
function stateHeadline({ state, faults }) {
  const why = faults.map((fault) => `${plain(fault)}.`).join(" ");
  if (state === "halted") return headline("halted", "■ halted", "No part is graded", why);
  if (state === "error") return headline("error", "⚠ error", "No part can pass", why);
  return headline("preoperational", "◆ not ready", "No part can pass yet", why);
}

/** The latest part, in the headline and in several panels. */
function latestPart() {
  const pair = live.station.has_cameras ? "div.pair.pictures" : "div.pair.pictures.whole";
  const nodes = { pictures: h(pair, blank(), blank()), values: h("div", note("Nothing yet.")) };
  nodes.strip = h("div.strip");
  const curve = gradingCurve();
  const latest = { result: null, failure: null, overtakenAt: null, results: [] };
  let drawing = new AbortController();

  async function load() {
    const { results } = await get("history", { limit: STRIP_PARTS }, LATEST_TIMEOUT_MS);
    const [result] = results;
    if (!result) return { results };
    const limits = result.limits === live.limits.id ? live.limits : await get(`limits/${result.limits}`);
    drawing.abort();
    drawing = new AbortController();
    const pictures = Promise.all([
      urgentPicture(result, "color", "The latest part in colour", drawing.signal),
      urgentPicture(result, "overlay", "Its pixels by class", drawing.signal),
    ]);
    // A verdict never stands beside another part's picture, and never waits long for its own.
    await Promise.race([pictures, new Promise((resolve) => setTimeout(resolve, PICTURE_PATIENCE_MS))]);
    return { results, limits, pictures, unwanted: drawing.signal };
  }

  function show({ results, limits, pictures, unwanted }) {
    Object.assign(latest, { result: results[0], results, failure: null, overtakenAt: null });
    if (!latest.result) return;
    fill(nodes.pictures, blank("Drawing…"), blank());
    pictures.then((images) => unwanted.aborted || fill(nodes.pictures, images));
    fill(nodes.values, measurements(latest.result, limits, true));
    curve.show(latest.result, limits);
    const tiles = new Map([...nodes.strip.children].map((tile) => [tile.hash, tile]));
    fill(
      nodes.strip,
      results.map((result) => tiles.get(`#part/${result.seq}`) ?? tile(result)),
    );
    verdict.update();
  }

  function isBehind() {
    if (live.status.latest_seq > (latest.result?.seq ?? 0)) latest.overtakenAt ??= performance.now();
    return latest.overtakenAt !== null && performance.now() - latest.overtakenAt > BEHIND_MS;
  }

  function whatToShow() {
    const { state, faults } = live.status;
    const failure = latest.failure ?? (isBehind() ? "It is slow to come." : null);
    if (state !== "operational") return { state, faults };
    return failure ? { failure } : { result: latest.result };
  }

  function drawHeadline({ state, faults, failure, result }) {
    if (state) return stateHeadline({ state, faults });
    if (failure) return headline("error", "⚠ not live", "The latest verdict is not known", failure);
    if (!result) return headline("", null, "Waiting for the first part");
    return banner(result, `${result.part_id ?? `Part ${result.seq}`} · ${clock(result.time)}`);
  }

  const verdict = view(whatToShow, drawHeadline, "div");
  const loader = follow({ load, show, fail: (why) => (latest.failure = why), version: () => live.status.latest_seq });
  return { ...nodes, curve: curve.node, latest, isBehind, verdict, loader };
}

const tile = (result) =>
  h("a", { href: `#part/${result.seq}` }, thumbnail(result), chip(result.verdict), h("span", result.label ?? "–"));

/** Of the running product. On a mixed belt it stays with one, until the user picks another. */
function lineTrend(latest) {
  const chosen = { product: "", measurement: "", firstSeen: null, running: live.status.product };

  function about() {
    if (live.status.product !== chosen.running) Object.assign(chosen, { product: "", running: live.status.product });
    const { products } = live.station;
    const seen = latest.results.map(productOf).filter((name) => products.includes(name));
    if (!products.includes(chosen.firstSeen)) chosen.firstSeen = seen[0];
    const product = chosen.product || chosen.running || chosen.firstSeen || products[0];
    return { product, measurement: chosen.measurement || mainMeasurement(product) };
  }

  function choices({ product, measurement, products, names }) {
    const choose = (key) => (event) => (chosen[key] = event.target.value);
    const titles = names.map((name) => [name, title(name)]);
    const ofProducts = { "aria-label": "Product of the trend", onchange: choose("product") };
    return [
      products.length > 0 && select(ofProducts, products, product),
      names.length > 0 &&
        select({ "aria-label": "Its measurement", onchange: choose("measurement") }, titles, measurement),
    ];
  }

  const trend = trendSection({ about, period: () => ({ latest: TREND_PARTS }), everyMs: TREND_MS });
  const read = () => ({ ...about(), products: live.station.products, names: measurementNames() });
  return [trend, view(read, choices, "div.row")];
}

export function line() {
  const { latest, isBehind, verdict, loader, pictures, values, curve, strip } = latestPart();
  const [trend, trendChoices] = lineTrend(latest);
  const colors = view(() => live.station.legend, legend, "div");
  const totals = section({
    load: () => get("yield"),
    draw: (answer) => totalsTable(answer.totals),
    everyMs: TOTALS_MS,
  });

  const water = waterSection();

  function markLatest() {
    if (latest.failure || isBehind()) throw new InputError("The latest part is not known, so nothing was marked.");
    return markForLaboratory(latest.result?.seq);
  }

  const controls = view(
    () => ({ product: live.status.product, lot: live.status.lot, state: live.status.state }),
    ({ product, lot, state }) => [
      h("p", "Product ", h("b", product ?? "any"), " · Lot ", h("b", lot ?? "none")),
      h(
        "div.row",
        button("Product and lot", changeRun),
        live.station.has_cameras && button("Lab sample", markLatest),
        haltButton(state),
      ),
    ],
  );

  // On a narrow screen the two columns merge, in this order.
  const at = (order, node) => h("div", { style: { order } }, node);
  const columns = h(
    "div.split.merging",
    h(
      "div.stack",
      at(2, panel("Latest part", pictures, colors.node)),
      at(5, panel("Recent parts", strip)),
      at(6, panel("This shift", totals.node)),
    ),
    h(
      "div.stack",
      at(1, panel("Measurements", values, curve)),
      at(3, panel("Running", controls.node, water.node)),
      at(4, panel("Trend", trend.node, trendChoices.node)),
    ),
  );
  return {
    node: [verdict.node, columns],
    parts: [loader, verdict, colors, controls, trend, trendChoices, totals, water],
  };
}
