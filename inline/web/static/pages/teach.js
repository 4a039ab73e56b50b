import { button, get, now, send } from "../api.js";
import { ask, facts, field, fill, h, options, panel, records, redraw, swatch, table, toast } from "../dom.js";
import { painter } from "../painter.js";
import { chip, thumbnail } from "../widgets.js";
import { goBackButton } from "./limits.js";

const PICKS = 9;
const NEW_COLORS = ["#1b9e77", "#7a4a2b", "#2a6fdb", "#e7298a", "#a6d854"];
const ROLES = {
  product: "Product: a tissue to measure",
  background: "Background: belt, box or liner",
  foreign: "Foreign: must not be there",
};

/** It starts empty where the role is not known, so that nobody makes a contaminant a tissue by not looking. */
function roleChoice(chosen, attributes) {
  const choices = Object.entries(ROLES).map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", { required: true, ...attributes }, !chosen && h("option", { value: "" }, "Choose…"), choices);
}

function kohonenMap(map) {
  if (!map) return h("p.soft", "This model sorts no pixels.");
  const side = 1 + Math.max(...map.neurons.flatMap((each) => [each.row, each.column]));
  const colors = new Map(map.neurons.map((each) => [each.name, each.rgb]));
  return [
    h(
      "svg.map",
      { viewBox: `0 0 ${side} ${side}`, role: "img", "aria-label": "The Kohonen map" },
      map.neurons.map(({ row, column, rgb, name, ambiguous }) => [
        h(
          "rect",
          {
            x: column + 0.06,
            y: row + 0.06,
            width: 0.88,
            height: 0.88,
            rx: 0.15,
            fill: `rgb(${rgb})`,
            stroke: "#7d878e",
            "stroke-width": 0.04,
          },
          h("title", name),
        ),
        ambiguous &&
          h("path", { d: `M${column + 0.2} ${row + 0.2}l.6 .6m0 -.6l-.6 .6`, stroke: "#f0f", "stroke-width": 0.2 }),
      ]),
    ),
    h(
      "div.row",
      [...colors].map(([name, rgb]) => h("span", swatch(rgb), name)),
      h("span", "✕ ambiguous"),
    ),
  ];
}

function outcome(job, base, active) {
  if (job.stage === "idle")
    return h("p.soft", "Training runs beside the line, and changes nothing until you activate its model.");
  if (job.stage === "failed") return h("p.chip.error", { style: { whiteSpace: "normal" } }, `⚠ ${job.error}`);
  if (job.stage !== "ready")
    return h(
      "p",
      { role: "status" },
      job.stage === "training" ? `Training… ${job.progress}` : "Trying it on recent parts…",
    );
  const side = ({ verdict, label }) => [chip(verdict), ` ${label ?? ""}`];
  const changes = job.changes.map((each) => [
    h("a", { href: `#part/${each.seq}` }, String(each.seq)),
    side(each.then),
    side(each.now),
    each.now.reason,
  ]);
  const activate = async () =>
    (await send("POST", `${base}/activate`, { id: job.id })) &&
    toast("The model is in force. A new product still needs its limits.");
  return [
    h("div.row", active ? h("b", "This model is in force.") : button("Activate", activate, "main")),
    h(
      "div.pair",
      facts(job.facts),
      h(
        "div.stack",
        Object.entries(job.tables).map(([title, rows]) => [h("h3", title), records(title, rows)]),
      ),
    ),
    h("h3", `Of the latest ${job.compared} recorded parts, ${changes.length} would change`),
    table("Changes", ["Part", "Was", "Would be", "Why"], changes, ""),
  ];
}

export function teach(argument) {
  const name = now.station.teachable.find((each) => encodeURIComponent(each) === argument) ?? now.station.teachable[0];
  const base = `teach/${encodeURIComponent(name)}`;
  const [picks, list, easel, result, map, back] = [
    "div",
    "div.list.scroll.tall",
    "div.stack",
    "div.stack",
    "div.stack",
    "div",
  ].map((spec) => h(spec));
  const roles = h("div.row");
  const label = h("input", { maxlength: 100, list: "products" });
  let [folder, open, brush] = [null, null, null];
  fill(
    easel,
    h(
      "p.soft",
      "Add a recent part, or choose a sample. Paint a few clear patches of each class, and leave mixed pixels alone.",
    ),
  );

  async function load() {
    folder = await get(base);
    const samples = Object.entries(folder.samples).reverse();
    redraw(list, [samples, open], () =>
      samples.length
        ? samples.map(([sample, row]) =>
            h(
              "button",
              { type: "button", "aria-pressed": String(sample === open), onclick: () => show(sample) },
              [row.label, row[folder.value_column], sample].filter(Boolean).join(" · "),
            ),
          )
        : h("p.soft", "None yet."),
    );
    redraw(map, folder.map, kohonenMap);
    redraw(roles, folder.classes, (classes) => (classes.length ? classes.map(roleField) : h("p.soft", "None yet.")));
  }

  function roleField({ name, rgb, role }) {
    async function change(event) {
      await send("PATCH", `${base}/classes`, { name, role: event.target.value });
      roles.drawn = null; // a refused change must not stay on the screen
      await load();
    }
    return field(h("span", swatch(rgb), role ? name : `${name}: what is it?`), roleChoice(role, { onchange: change }));
  }

  async function addClass() {
    const color = NEW_COLORS[folder.classes.length % NEW_COLORS.length];
    const answer = await ask(
      "New class",
      [
        field("Name", h("input", { name: "name", required: true })),
        field("What it is", roleChoice(null, { name: "role" })),
        field("Colour", h("input", { name: "color", type: "color", value: color })),
      ],
      "Add",
    );
    if (answer && (await send("POST", `${base}/classes`, answer))) await show(open);
  }

  async function show(sample) {
    await brush?.saved();
    open = sample;
    await load();
    const [row, path] = [folder.samples[sample], `${base}/samples/${encodeURIComponent(sample)}`];
    const input = (key, value, type) => h("input", { name: key, value, type, step: type && "any", maxlength: 100 });
    const form = h(
      "form.row",
      {
        onsubmit: () => false,
        onchange: async () => {
          const cells = Object.fromEntries(
            [...new FormData(form)].map(([key, text]) => [
              key,
              text.trim() === "" ? null : key === "value" ? Number(text) : text,
            ]),
          );
          if (await send("PUT", path, cells)) await load();
        },
      },
      field("Product", input("label", row.label)),
      folder.value_column && field(folder.value_column, input("value", row[folder.value_column], "number")),
      field("Group", input("group", row.group)),
      button("Remove sample", async () => {
        if (await send("DELETE", path)) {
          fill(easel);
          await load();
        }
      }),
    );
    const made = await painter(path, folder.classes, button("New class", addClass));
    if (open !== sample) return;
    brush = made;
    fill(easel, form, brush.node).dataset.sample = sample;
  }

  async function loadPicks() {
    const recent = (await get("history", { limit: 200 })).results.filter((each) => each.has_frames).slice(0, PICKS);
    const add = (seq) => async () => {
      const added = await send("POST", `${base}/samples`, { seq, label: label.value.trim() || null });
      if (added) await show(added.sample);
    };
    fill(
      picks,
      recent.length
        ? h(
            "div.picks",
            recent.map((each) => button([thumbnail(each), `Add part ${each.seq}`], add(each.seq))),
          )
        : h("p.soft", "No part is recorded yet."),
    );
  }

  async function train() {
    await brush?.saved();
    if (await send("POST", `${base}/train`)) await load();
  }

  async function update() {
    if (!folder) await Promise.all([load(), loadPicks()]);
    else if (["training", "comparing"].includes(folder.job.stage))
      await new Promise((resolve) => setTimeout(resolve, 700)).then(load);
    const active = now.status.models[name] === folder.job.id;
    redraw(result, [folder.job, active], () => outcome(folder.job, base, active));
    redraw(back, now.station.can_go_back, (can) => can && goBackButton());
  }

  const models = h(
    "select",
    { onchange: () => (location.hash = `teach/${encodeURIComponent(models.value)}`) },
    options(now.station.teachable, name),
  );
  const picking = h("div.row", field("Model", models), field("Product of the parts", label));
  const node = h(
    "div.split.turned",
    h(
      "div.stack",
      panel(
        "1 · Pick parts",
        picking,
        h("datalist", { id: "products" }, options(now.station.products)),
        picks,
        h("div", button("Show the latest", loadPicks)),
      ),
      panel("Samples", list),
      panel("Kohonen map", map),
    ),
    h(
      "div.stack",
      panel("2 · Paint", easel),
      panel("What each class is", roles),
      panel("3 · Train and activate", h("div.row", button("Train", train, "main"), back), result),
    ),
  );
  return { node, update };
}
