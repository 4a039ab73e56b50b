import { button, clock, get, now, send, url } from "../api.js";
import { ask, facts, field, fill, h, options, panel, table } from "../dom.js";
import { banner, chart, chip, legend, measurements, picture, thumbnail } from "../widgets.js";
import { markForLaboratory } from "./laboratory.js";

const PAGE = 20;
const QUEUE = "manual, undecided";
let chosen = {}; // kept while a part is looked at

function decision(result, done) {
  if (result.verdict !== "manual" || result.reason_code === "halted") return null;
  if (result.decision)
    return [result.decision.verdict, `by ${result.decision.by}`, result.decision.note].filter(Boolean).join(" ");
  const decide = (verdict) => async () => {
    const answer = await ask(
      `Part ${result.seq}: ${verdict}`,
      field("Note", h("input", { name: "note", maxlength: 100 })),
      "Record",
    );
    if (answer && (await send("PUT", `results/${result.seq}/decision`, { verdict, note: answer.note.trim() || null })))
      await done();
  };
  return h(
    "div.row",
    { style: { flexWrap: "nowrap", whiteSpace: "nowrap" } },
    button("Pass", decide("pass")),
    button("Reject", decide("reject")),
  );
}

export function history() {
  const [list, links] = [h("div.stack"), h("div.row")];
  const input = (name, type) => h("input", { name, type, value: chosen[name] });
  const form = h(
    "form.row",
    { onchange: () => load(), onsubmit: () => false },
    field("From", input("since", "datetime-local")),
    field("To", input("until", "datetime-local")),
    field("Product", h("select", { name: "product" }, options(now.station.products, chosen.product, "Any"))),
    field(
      "Verdict",
      h("select", { name: "verdict" }, options(["pass", "reject", "manual", QUEUE], chosen.verdict, "Any")),
    ),
    field("Lot", input("lot")),
    field("Part id", input("part_id")),
  );

  async function load(before) {
    chosen = Object.fromEntries(new FormData(form));
    const asked = chosen;
    const query = chosen.verdict === QUEUE ? { ...chosen, verdict: null, undecided: true } : chosen;
    const { results } = await get("history", { ...query, before, limit: PAGE });
    if (asked !== chosen) return;
    const rows = results.map((each) => [
      h("a", { href: `#part/${each.seq}` }, String(each.seq)),
      each.has_frames ? thumbnail(each) : null,
      clock(each.time, true),
      chip(each.verdict),
      each.label,
      each.reason,
      [each.part_id, each.lot].filter(Boolean),
      decision(each, () => load(before)),
    ]);
    fill(
      list,
      table(
        "Parts",
        ["Part", "Picture", "Time", "Verdict", "Product", "Reason", "Id, lot", "Operator's decision"],
        rows,
        "No part matches.",
      ),
      h(
        "div.row",
        button("Newest", () => load()),
        results.length === PAGE && button("Older", () => load(results.at(-1).seq)),
      ),
    );
    fill(
      links,
      button("Review queue", () => {
        form.elements.verdict.value = QUEUE;
        return load();
      }),
      h("a.button", { href: url("results.csv", query) }, "Export results"),
      h(
        "a.button",
        {
          href: url("yield.csv", {
            since: "2000-01-01",
            ...Object.fromEntries(Object.entries(query).filter(([, value]) => value)),
          }),
        },
        "Export yield",
      ),
    );
  }

  let loading = null;
  return {
    node: [panel("Filter", form, links), panel("Parts", list)],
    update: () =>
      (loading ??= load().catch((error) => {
        loading = null;
        throw error;
      })),
  };
}

function prober(result, spectrum) {
  const nm = now.station.wavelengths_nm;
  let [wanted, busy] = [null, false];
  async function probe(event) {
    wanted = { x: event.offsetX / event.target.clientWidth, y: event.offsetY / event.target.clientHeight };
    while (wanted && !busy) {
      const place = Object.fromEntries(
        Object.entries(wanted).map(([axis, share]) => [axis, Math.min(1, Math.max(0, share))]),
      );
      [wanted, busy] = [null, true];
      const { reflectance } = await get(`results/${result.seq}/spectrum`, place).finally(() => (busy = false));
      const points = reflectance
        .map((y, band) => ({ x: nm[band], y }))
        .filter(({ y }) => y !== null)
        .sort((a, b) => a.x - b.x);
      fill(
        spectrum,
        points.length
          ? chart(
              "Reflectance",
              points,
              [{ y: 0, text: "", kind: "rule" }],
              [points[0], points.at(-1)].map(({ x }) => `${x} nm`),
            )
          : h("p.soft", "This pixel is invalid."),
      );
    }
  }
  return (image) =>
    result.has_frames
      ? Object.assign(image, { className: "probe", onpointermove: probe, onpointerdown: probe })
      : image;
}

export function part(seq) {
  const node = h("div.stack", h("p", "Loading…"));

  async function load() {
    const result = await get(`history/${encodeURIComponent(seq)}`);
    const spectrum = h("div", h("p.soft", "Point at the picture."));
    const probing = prober(result, spectrum);
    const [limits, ...pictures] = await Promise.all([
      get(`limits/${result.limits}`),
      picture(result, "color", "The part in colour"),
      picture(result, "overlay", "Its pixels by class"),
    ]);
    const heights =
      result.has_frames &&
      "fill_height_mm" in result.measurements &&
      (await picture(result, "height", "The height of its surface"));
    const bands = now.station.wavelengths_nm.map((nm, band) =>
      h(
        "figure",
        probing(h("img", { src: url(`results/${seq}/bands/${band}.jpg`), alt: `The part at ${nm} nm` })),
        h("figcaption", `${nm} nm`),
      ),
    );
    const judgedBy = [
      ...Object.entries(result.models).map(([name, id]) => [`Model ${name}`, id]),
      ["Calibration", result.calibration],
      ["Limits", h("a", { href: url(`limits/${result.limits}`) }, result.limits)],
    ];
    fill(
      node,
      banner(result, `Part ${result.seq} · ${clock(result.time, true)}`),
      h(
        "div.split",
        h(
          "div.stack",
          panel("Part", h("div.pair", pictures.map(probing)), legend()),
          result.has_frames && panel("Bands", h("div.cards", bands)),
        ),
        h(
          "div.stack",
          result.has_frames && panel("Spectrum", spectrum),
          panel("Measurements", h("div", measurements(result, limits))),
          heights && panel("Height", heights),
          result.objects &&
            panel(
              "Objects",
              table(
                "Objects",
                ["Class", "Area", "Confidence"],
                result.objects
                  .slice(0, 20)
                  .map((each) => [each.class ?? "–", each.area_mm2 ?? each.area_px, each.confidence]),
              ),
            ),
          panel(
            "Record",
            facts([
              ["Origin", result.origin],
              ["Part id", result.part_id],
              ["Expected", result.expected_product],
              ["Lot", result.lot],
              ["Weight (kg)", result.weight_kg],
              ["Decision", decision(result, load)],
              ...judgedBy,
            ]),
            result.has_frames &&
              h(
                "div",
                button("Lab sample", () => markForLaboratory(result.seq)),
              ),
          ),
        ),
      ),
    );
  }

  load().catch((error) => fill(node, panel("Part", h("p", error.message))));
  return { node };
}
