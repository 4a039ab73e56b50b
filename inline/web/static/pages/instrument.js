import { button, clock, get, now, send, url } from "../api.js";
import { facts, field, h, panel, records, redraw, table } from "../dom.js";
import { blank } from "../widgets.js";
import { haltButton } from "./line.js";

const REFRESH_MS = 2000;
const SWITCHES = {
  faded_led: "Fade one LED by 10 %",
  fatter_meat: "Run fatter lean trim",
  new_product: "Run a new product",
};
const ofUsual = (share) => (share == null ? null : `${Math.round(100 * share)} % of usual`);

const cameraCard = (seq) => (band, index) =>
  h(
    "div.stack",
    seq && !band.fault
      ? h("img", {
          src: url(`results/${seq}/bands/${index}.jpg`, { raw: true }),
          alt: `The frame at ${band.wavelength_nm} nm`,
        })
      : blank("No frame yet"),
    h("h3", `${band.wavelength_nm} nm `, band.fault ? h("span.chip.error", "⚠ fault") : h("span.soft", "connected")),
    facts([
      ["Fault", band.fault],
      ["Camera", band.serial],
      ["Exposure", band.exposure_us && `${band.exposure_us} µs`],
      ["LED", `${band.light_pct} %`],
      ["Light", ofUsual(band.brightness)],
      ["Focus", ofUsual(band.sharpness)],
    ]),
  );

function calibrationForm(state) {
  const number = (text, name, value) =>
    field(text, h("input", { name, value, type: "number", step: "any", required: true }));
  const heights = now.station.heights_mm;
  const form = h(
    "form.row",
    {
      onsubmit: () => {
        start();
        return false;
      },
    },
    number("Corners along", "columns", 17),
    number("Corners across", "rows", 12),
    number("Square (mm)", "square_mm", 40),
    number("White plate (0–1)", "white_reflectance", 0.95),
    number("Lowest fill (mm)", "low", heights[0] ?? 20),
    number("Highest fill (mm)", "high", heights.at(-1) ?? 140),
    h("button.main", { disabled: state !== "halted" }, "Calibrate"),
    haltButton(state),
  );
  function start() {
    const { low, high, ...rest } = Object.fromEntries(
      [...new FormData(form)].map(([name, value]) => [name, Number(value)]),
    );
    send("POST", "calibration", { ...rest, heights_mm: [low, high] });
  }
  return [h("p.soft", "Halt the station and clear the belt. You need the checkerboard and the white plate."), form];
}

function calibration({ job, state }) {
  const answer = (text, cancel, kind) => button(text, () => send("POST", "calibration/answer", { cancel }), kind);
  if (["asking", "working"].includes(job.stage)) {
    return [
      h("div.verdict", h("div", h("b", job.text))),
      h("div.row", job.stage === "asking" && answer("Done, go on", false, "main"), answer("Cancel", true)),
    ];
  }
  return [
    job.stage === "failed" && h("p.chip.error", { style: { whiteSpace: "normal" } }, `⚠ ${job.text}`),
    job.stage === "done" && [
      h("h3", "The new calibration is in force"),
      facts(job.facts),
      records("Report", job.bands),
    ],
    calibrationForm(state),
  ];
}

function leaves(value, path = "") {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return { [path]: value };
  return Object.assign({}, ...Object.entries(value).map(([key, each]) => leaves(each, `${path} ${key}`.trim())));
}

/** Only what differs, as "lean trim fat_pct max: 17 → 18". */
function difference(change) {
  const [old, fresh] = [leaves(change.old), leaves(change.new)];
  const words = (value) =>
    [value === false ? "no" : value === true ? "yes" : value]
      .flat()
      .map((each) => each ?? "none")
      .join(", ");
  const differing = Object.keys({ ...old, ...fresh }).filter(
    (key) => words(old[key] ?? false) !== words(fresh[key] ?? false),
  );
  return (
    differing
      .map((key) => `${key && `${key.replace(/^limits /, "")}: `}${words(old[key])} → ${words(fresh[key])}`)
      .slice(0, 4)
      .join("; ") + (differing.length > 4 ? " …" : "")
  );
}

export function instrument() {
  const [cameras, guide, switches, log] = ["div.cards", "div.stack", "div", "div"].map((spec) => h(spec));
  let refreshedAt = -Infinity;

  async function update() {
    const found = await get("instrument");
    redraw(guide, { job: found.calibration, state: now.status.state }, calibration);
    redraw(
      switches,
      found.switches,
      (states) =>
        Object.keys(states).length > 0 &&
        panel(
          "Simulated line",
          h(
            "div.row",
            Object.entries(states).map(([name, on]) =>
              h(
                "button",
                {
                  type: "button",
                  "aria-pressed": String(on),
                  onclick: () => send("PATCH", "simulation", { [name]: !on }),
                },
                SWITCHES[name],
              ),
            ),
          ),
        ),
    );
    if (performance.now() - refreshedAt < REFRESH_MS) return;
    refreshedAt = performance.now();
    const cards = found.bands.map(cameraCard(found.seq));
    await Promise.allSettled(cards.map((card) => card.querySelector("img")?.decode())); // or they would blink
    redraw(cameras, [found.seq, found.bands], () => cards);
    redraw(log, (await get("changes", { limit: 30 })).changes, (changes) =>
      table(
        "Change log",
        ["Time", "Who", "What", "Change"],
        changes.map((each) => [clock(each.time, true), each.who, each.subject, difference(each)]),
      ),
    );
  }

  return {
    node: [
      panel("Cameras", cameras),
      switches,
      panel("Calibration", guide),
      panel("Change log", log, h("p", h("a", { href: "#api" }, "The station's API"))),
    ],
    update,
  };
}
