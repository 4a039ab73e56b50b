import { button, clock, get, now, send } from "../api.js";
import { ask, field, fill, h, options, panel, redraw, table, titled } from "../dom.js";
import {
  banner,
  blank,
  chart,
  chip,
  legend,
  measurements,
  picture,
  productOf,
  rangeOf,
  thumbnail,
} from "../widgets.js";
import { markForLaboratory } from "./laboratory.js";

const STRIP = 8;
const TREND = 60;
const TOTALS_MS = 5000;
const PICTURE_MS = 800;

async function changeRun() {
  const answer = await ask(
    "Product and lot",
    [
      field("Product", h("select", { name: "product" }, options(now.station.products, now.status.product, "Any"))),
      field("Lot", h("input", { name: "lot", value: now.status.lot, maxlength: 100 })),
    ],
    "Change",
  );
  if (answer) await send("PUT", "running", { product: answer.product || null, lot: answer.lot.trim() || null });
}

export const haltButton = (state) =>
  state === "halted"
    ? button("Check the view and resume", () => send("POST", "resume"), "main")
    : button(
        "Halt",
        async () =>
          (await ask("Halt", h("p", "The lights go off, and no part passes until the station is resumed."), "Halt")) &&
          send("POST", "halt"),
      );

async function trend(result, chosen) {
  const product = productOf(result);
  const limited = Object.keys(result.measurements).find((name) =>
    Object.values(rangeOf(now.limits, product, name)).some(Number.isFinite),
  );
  const name = chosen || limited || Object.keys(result.measurements)[0];
  if (!name) return h("p.soft", "Nothing yet.");
  const [{ results }, { baselines }] = await Promise.all([get("history", { product, limit: TREND }), get("baselines")]);
  const graded = results.filter((each) => each.verdict !== "manual" && name in each.measurements).reverse();
  const baseline = baselines[product ?? "all"];
  const [low, , high] = baseline?.bands[name] ?? [];
  const { min, max } = rangeOf(now.limits, product, name);
  const rules = [
    [low, "control", "rule"],
    [high, "control", "rule"],
    [min, "min", "limit"],
    [max, "max", "limit"],
  ]
    .filter(([y]) => Number.isFinite(y))
    .map(([y, text, kind]) => ({ y, text, kind }));
  const points = graded.map(({ measurements: { [name]: y } }, x) => ({
    x,
    y,
    out: y > max || y < min || y > high || y < low,
  }));
  const title = `${titled(name).join(" ").trim()}${product ? ` of ${product}` : ""}`;
  const learning = baseline?.needs && h("span.soft", ` · control limits after ${baseline.needs - baseline.parts} more`);
  return [
    h("p", title, learning),
    chart(
      title,
      points,
      rules,
      [graded[0], graded.at(-1)].map((each) => each && clock(each.time)),
    ),
  ];
}

function totalsTable(totals) {
  const rows = totals.map((each) => [each.product || "Not named", each.pass, each.reject, each.manual, each.kg || "–"]);
  return table("Totals", ["Product", "Pass", "Reject", "Manual", "kg"], rows);
}

export function line() {
  const [verdict, pictures, colors, values, strip, trendBox, totals, controls] = [
    "div",
    "div.pair.pictures",
    "div",
    "div",
    "div.strip",
    "div",
    "div",
    "div.stack",
  ].map((spec) => h(spec));
  const choice = h(
    "select",
    { "aria-label": "Measurement of the trend", onchange: () => (shownSeq = null) },
    options(now.station.measurements, null, "Automatic"),
  );
  let [shownSeq, totalsAt] = [null, -Infinity];
  fill(verdict, h("div.verdict", h("div", h("b", "Waiting for the first part"))));
  fill(pictures, blank(), blank());
  fill(values, h("p.soft", "Nothing yet."));
  fill(totals, h("p.soft", "Nothing yet."));
  fill(trendBox, h("p.soft", "Nothing yet."));

  async function showLatest() {
    const { results } = await get("history", { limit: STRIP });
    const [result] = results;
    const limits = result.limits === now.status.limits ? now.limits : await get(`limits/${result.limits}`);
    // A verdict never stands beside another part's picture, and never waits long for its own.
    const drawn = Promise.all([
      picture(result, "color", "The latest part in colour"),
      picture(result, "overlay", "Its pixels by class"),
    ]);
    const patience = new Promise((resolve) => setTimeout(resolve, PICTURE_MS, [blank("Drawing…"), blank()]));
    fill(pictures, await Promise.race([drawn, patience]));
    fill(verdict, banner(result, `${result.part_id ?? `Part ${result.seq}`} · ${clock(result.time)}`));
    fill(colors, legend());
    fill(values, measurements(result, limits));
    fill(pictures, await drawn);
    const tiles = new Map([...strip.children].map((tile) => [tile.hash, tile]));
    fill(
      strip,
      results.map(
        (each) =>
          tiles.get(`#part/${each.seq}`) ??
          h("a", { href: `#part/${each.seq}` }, thumbnail(each), chip(each.verdict), h("span", each.label ?? "–")),
      ),
    );
    shownSeq = result.seq;
    const charted = results.find((each) => each.verdict !== "manual");
    if (charted) fill(trendBox, await trend(charted, choice.value));
  }

  async function update() {
    const { product, lot, state, faults, latest_seq: seq } = now.status;
    redraw(controls, { product, lot, state, faults }, () => [
      faults.map((fault) => h("p.chip.error", { style: { whiteSpace: "normal" } }, `⚠ ${fault}`)),
      h("p", "Product ", h("b", product ?? "any"), " · Lot ", h("b", lot ?? "none")),
      h(
        "div.row",
        button("Product and lot", changeRun),
        button("Lab sample", () => shownSeq && markForLaboratory(shownSeq)),
        haltButton(state),
      ),
    ]);
    if (seq && seq !== shownSeq) await showLatest();
    if (performance.now() - totalsAt > TOTALS_MS) {
      totalsAt = performance.now();
      redraw(totals, (await get("yield")).totals, totalsTable);
    }
  }

  const node = [
    verdict,
    h(
      "div.split",
      h("div.stack", panel("Latest part", pictures, colors), panel("Recent parts", strip), panel("This shift", totals)),
      h(
        "div.stack",
        panel("Measurements", values),
        panel("Trend", trendBox, h("div", choice)),
        panel("Running", controls),
      ),
    ),
  ];
  return { node, update };
}
