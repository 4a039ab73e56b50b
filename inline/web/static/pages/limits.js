import { button, now, send } from "../api.js";
import { ask, fill, h, options, panel, table, titled, toast } from "../dom.js";

export const goBackButton = () =>
  button("Roll back the last change", async () => {
    if (await send("POST", "rollback"))
      toast("The models, limits and calibration before the last change are in force again.");
  });

export function limits() {
  const node = h("div.stack");
  let [draft, draftOf] = [null, null];

  function productPanel(product) {
    draft.limits[product] ??= {};
    const own = draft.limits[product];
    const names = Object.keys(own).filter((name) => name !== "measure_only");
    const end = (name, key) =>
      h("input", {
        type: "number",
        step: "any",
        value: own[name][key],
        "aria-label": `${key} of ${name} for ${product}`,
        oninput: ({ target }) => (own[name][key] = target.value === "" ? null : Number(target.value)),
      });
    const change = (job) => () => {
      job();
      draw();
    };
    const rows = names.map((name) => [
      titled(name).join(" "),
      end(name, "min"),
      end(name, "max"),
      button(
        "Remove",
        change(() => delete own[name]),
      ),
    ]);
    const unused = now.station.measurements.filter((name) => !names.includes(name));
    const adding = h(
      "select",
      {
        "aria-label": `Add a limit for ${product}`,
        onchange: change(() => Object.assign(own, { [adding.value]: {}, measure_only: false })),
      },
      options(unused, null, "Add a limit…"),
    );
    const measureOnly = h(
      "button",
      {
        type: "button",
        "aria-pressed": String(Boolean(own.measure_only)),
        onclick: change(() => (own.measure_only = !own.measure_only)),
      },
      "Measure only",
    );
    const none = own.measure_only
      ? "Passes whenever it is validly measured."
      : product === "all"
        ? "None."
        : "No limits, so every part is manual.";
    return panel(
      product === "all" ? "All products" : product,
      table(`Limits of ${product}`, ["Measurement", "Min", "Max", ""], rows, none),
      h("div.row", adding, !names.length && measureOnly),
    );
  }

  async function save() {
    const used = Object.entries(draft.limits).filter(([, own]) => Object.values(own).some(Boolean));
    if (await send("PUT", "limits", { ...draft, limits: Object.fromEntries(used) })) toast("The limits are in force.");
  }

  async function relearn() {
    const product = h(
      "select",
      { name: "product", "aria-label": "Product" },
      options(now.station.products.length ? now.station.products : ["all"]),
    );
    const answer = await ask(
      "New control limits",
      [h("p", "The product's chart forgets its baseline, and learns from the parts to come."), product],
      "Learn anew",
    );
    if (answer && (await send("POST", "baselines", answer))) toast("The baseline is being learned anew.");
  }

  function draw() {
    const products = [...now.station.products.map((name) => name.toLowerCase()), "all"];
    fill(
      node,
      h(
        "div.row",
        button("Save limits", save, "main"),
        now.station.can_go_back && goBackButton(),
        button("New control limits", relearn),
      ),
      h("div.pair", products.map(productPanel)),
    );
  }

  function update() {
    if (draftOf === now.limits) return;
    [draftOf, draft] = [now.limits, structuredClone(now.limits)];
    draw();
  }

  return { node, update };
}
