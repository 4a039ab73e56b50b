import { button } from "../actions.js";
import { get } from "../api.js";
import { axis, COLORS, chart } from "../charts.js";
import { decision } from "../decisions.js";
import { facts, fill, h, note, panel, problem, table, warning } from "../dom.js";
import { messageOf } from "../forms.js";
import { gradingCurve } from "../grading.js";
import { placeHold } from "../holds.js";
import * as live from "../live.js";
import { picture } from "../pictures.js";
import { section } from "../sections.js";
import { banner, legend, measurements } from "../widgets.js";
import { dateAndTime } from "../words.js";
import { markForLaboratory } from "./laboratory.js";

const MOST_OBJECTS = 20;

function spectrumFigure(reflectance) {
  const points = reflectance.map((value, band) => ({ nm: live.station.wavelengths_nm[band], value }));
  points.sort((one, other) => one.nm - other.nm);
  const spectrum = {
    x: points.map((point) => point.nm),
    y: points.map((point) => (point.value === null ? null : 100 * point.value)),
    mode: "lines+markers",
    line: { color: COLORS.data },
    hovertemplate: "%{x} nm: %{y:.1f} %<extra></extra>",
  };
  return {
    data: [spectrum],
    layout: { xaxis: axis("Wavelength (nm)"), yaxis: axis("Reflectance (%)", { rangemode: "tozero" }) },
  };
}

/** Shows the spectrum of the place that is pointed at, with one request at a time. */
function spectrumProbe(seq) {
  const node = h("div", note("Point at a picture."));
  const drawing = chart("Reflectance");
  const share = (offset, side) => Math.min(1, Math.max(0, offset / side));
  let wanted = null;
  let isBusy = false;

  async function probe({ offsetX, offsetY, target }) {
    if (target.tagName !== "IMG") return;
    wanted = { x: share(offsetX, target.clientWidth), y: share(offsetY, target.clientHeight) };
    while (wanted && !isBusy) {
      const place = wanted;
      wanted = null;
      isBusy = true;
      try {
        const { reflectance } = await get(`results/${seq}/spectrum`, place);
        const isValid = reflectance.some((value) => value !== null);
        fill(node, isValid ? drawing.show(spectrumFigure(reflectance)) : note("This pixel is invalid."));
      } catch (error) {
        fill(node, problem(messageOf(error)));
      }
      isBusy = false;
    }
  }
  return { node, listeners: { onpointermove: probe, onpointerdown: probe } };
}

const bandFigure = (result) => (nm, band) =>
  h("figure", picture(result, `bands/${band}`, `The part at ${nm} nm`), h("figcaption", `${nm} nm`));

function objectsTable(objects) {
  const unit = "area_mm2" in (objects[0] ?? {}) ? "mm²" : "px";
  const rows = objects
    .slice(0, MOST_OBJECTS)
    .map((found) => [found.class ?? "–", found.area_mm2 ?? found.area_px, found.confidence]);
  return table("Objects", ["Class", `Area (${unit})`, "Confidence"], rows, "None was found.");
}

const record = (result) =>
  facts([
    ["Origin", result.origin],
    ["Part id", result.part_id],
    ["Expected", result.expected_product],
    ["Lot", result.lot],
    ["Weight", result.weight_kg && `${result.weight_kg} kg`],
    ...Object.entries(result.models).map(([name, id]) => [`Model ${name}`, id]),
    ["Calibration", result.calibration],
    ["Limits", result.limits],
    ["Release", result.release],
  ]);

export function part({ argument: seq }) {
  async function load() {
    const result = await get(`history/${encodeURIComponent(seq)}`);
    return { result, limits: await get(`limits/${result.limits}`) };
  }

  function draw({ result, limits }) {
    const spectrum = spectrumProbe(result.seq);
    const hasFrames = result.has_frames && live.station.has_cameras;
    const pictures = result.has_frames
      ? [picture(result, "color", "The part in colour"), picture(result, "overlay", "Its pixels by class")]
      : picture(result, "thumbnail", "The part, small");
    const bands = hasFrames && live.station.wavelengths_nm.map(bandFigure(result));
    const deciding = decision(result, page.reload);
    const hasHeights = hasFrames && "fill_height_mm" in result.measurements;
    const left = [
      panel(
        "Part",
        hasFrames ? h("div.pair.probe", spectrum.listeners, pictures) : h("div.pair", pictures),
        result.has_frames && legend(),
      ),
      bands && panel("Bands", h("div.tiles.probe", spectrum.listeners, bands)),
    ];
    const right = [
      deciding && panel("Decision", deciding),
      panel("Measurements", h("div", measurements(result, limits)), gradingCurve().show(result, limits)),
      hasFrames && panel("Spectrum", spectrum.node),
      hasHeights && panel("Height", picture(result, "height", "The height of its surface")),
      result.objects && panel("Objects", objectsTable(result.objects)),
      panel("Record", record(result), h("div.row", hasFrames && labButton(result), holdButton(result))),
    ];
    const caption = `Part ${result.seq} · ${dateAndTime(result.time)}`;
    const held = result.on_hold && warning("This part is on hold. ", h("a", { href: "#quality" }, "See the holds"));
    return [banner(result, caption), held, h("div.split", h("div.stack", left), h("div.stack", right))];
  }

  const holdButton = ({ seq: own, reason_code: code }) =>
    code !== "halted" && button("Hold", () => placeHold({ first_seq: own, last_seq: own }).finally(page.reload));
  const page = section({ load, draw });
  return { node: page.node, parts: [page] };
}

const labButton = (result) => button("Lab sample", () => markForLaboratory(result.seq));
