import { button, send, toggle } from "../actions.js";
import { get, url } from "../api.js";
import { differences } from "../differences.js";
import { facts, h, lines, panel, problem, table } from "../dom.js";
import * as live from "../live.js";
import { blank, loadInto } from "../pictures.js";
import { follow, section, view } from "../sections.js";
import { counted, dateAndTime, plain } from "../words.js";
import { calibrationGuide } from "./calibration.js";
import { rollBackButton, whoInWords } from "./versions.js";

const STATE_MS = 400;
const FRAMES_MS = 2000;
const LOG_MS = 3000;
const LOG_PAGE = 30;
const SWITCHES = {
  faded_led: "Fade one LED by 10 %",
  fatter_meat: "Run fatter lean trim",
  new_product: "Run a new product",
  buried_piece: "Bury the test pieces",
  wetter_sand: "Run wetter sand",
  shrunk_board: "Calibrate with a shrunk board",
  misplaced_plate: "Misplace the board",
};

const ofUsual = (share) => (share == null ? null : `${Math.round(100 * share)} % of usual`);

function cameraCard(band, frame) {
  return h(
    "div.stack",
    frame ?? blank("No frame yet"),
    h("h3", `${band.wavelength_nm} nm `, band.fault ? h("span.chip.error", "⚠ fault") : h("span.soft", "connected")),
    facts([
      ["Fault", band.fault],
      ["Camera", band.serial],
      ["Exposure", band.exposure_us && `${Math.round(band.exposure_us)} µs`],
      ["LED", `${Math.round(band.light_pct)} %`],
      ["Light", ofUsual(band.brightness)],
      ["Focus", ofUsual(band.sharpness)],
    ]),
  );
}

/** Each frame takes the place of the last only once it has come, or they would blink. */
function cameras() {
  const frames = [];

  function frameOf(band, index, seq) {
    if (!seq || band.fault) return null;
    frames[index] ??= { node: h("div", blank()), isBusy: false, seq: null };
    const frame = frames[index];
    if (!frame.isBusy && frame.seq !== seq) {
      Object.assign(frame, { isBusy: true, seq });
      const src = url(`results/${seq}/bands/${index}.jpg`, { raw: true });
      loadInto(frame.node, src, `The frame at ${band.wavelength_nm} nm`).then(() => (frame.isBusy = false));
    }
    return frame.node;
  }

  return section({
    load: async () => {
      const { seq, bands } = await get("instrument");
      return { seq, bands };
    },
    draw: ({ seq, bands }) => bands.map((band, index) => cameraCard(band, frameOf(band, index, seq))),
    everyMs: FRAMES_MS,
    spec: "div.tiles",
  });
}

function changeInWords({ subject, old, new: fresh }) {
  if (subject === "halted") return [fresh ? "Halted" : "Resumed"];
  if (subject === "calibration") return ["Another calibration"];
  if (subject === "models") {
    const changed = Object.keys({ ...old, ...fresh }).filter((name) => old?.[name] !== fresh[name]);
    return changed.map((name) => (name in fresh ? `Another model for ${name}` : `No model for ${name}`));
  }
  if (subject === "running product and lot") {
    const named = ([product, lot]) => ({ product: product ?? "any", lot });
    return differences(named(old), named(fresh));
  }
  if (subject.startsWith("baseline of")) {
    return [fresh.needs ? "To be learned from the parts to come" : `Learned from ${counted(fresh.parts, "part")}`];
  }
  const changes = differences(old, fresh);
  return changes.length ? changes : ["Renewed"];
}

function changeLog() {
  let before = null;

  function draw({ changes }) {
    const rows = changes.map((change) => [
      h("span.unbroken", dateAndTime(change.time)),
      whoInWords(change.who),
      plain(
        change.subject
          .replace(/^baseline of/, "control limits of")
          .replace(/^halted$/, "state")
          .replace("only_for", "products of the models"),
      ),
      lines(changeInWords(change)),
    ]);
    const newest = before && button("Newest", () => (before = null));
    const older = changes.length === LOG_PAGE && button("Older", () => (before = changes.at(-1).id));
    return [
      table("Change log", ["Time", "Who", "What", "Change"], rows, undefined, "cards"),
      h("div.row", newest, older),
    ];
  }

  return section({
    about: () => before,
    load: () => get("changes", { before, limit: LOG_PAGE }),
    draw,
    everyMs: LOG_MS,
  });
}

export function instrument() {
  let found = {};
  const loader = follow({
    load: () => get("instrument"),
    show: (answer) => (found = answer),
    fail: (failure) => (found = { failure }),
    everyMs: STATE_MS,
  });

  function drawSwitches(states) {
    const flip = (name) => () => send("PATCH", "simulation", { [name]: !states[name] }).finally(loader.reload);
    const toggles = Object.keys(states).map((name) => toggle(SWITCHES[name], states[name], flip(name)));
    return toggles.length > 0 && panel("Simulated line", h("div.row", toggles));
  }

  const failure = view(
    () => found.failure,
    (why) => why && problem(`The calibration's state is not known. ${why}`),
  );
  const switches = view(() => found.switches ?? {}, drawSwitches);
  const guide = calibrationGuide(() => found.calibration, loader.reload);
  const [cards, back, log] = [cameras(), rollBackButton(), changeLog()];
  return {
    node: [
      switches.node,
      live.station.has_cameras && [panel("Calibration", failure.node, guide.node), panel("Cameras", cards.node)],
      panel("Change log", back.node, log.node, h("p", h("a", { href: "#api" }, "The station's API"))),
    ],
    parts: [loader, cards, switches, failure, guide, back, log],
  };
}
