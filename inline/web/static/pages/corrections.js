// Corrections against the laboratory, on the Lab page.

import { button, saveReport, send } from "../actions.js";
import { get, queryString } from "../api.js";
import { assessed } from "../assessments.js";
import { formula } from "../differences.js";
import { field, fill, h, note, panel, select, table, toast } from "../dom.js";
import { ask, form, InputError } from "../forms.js";
import * as live from "../live.js";
import { view } from "../sections.js";
import { title } from "../words.js";

const FIT_TIMEOUT_MS = 65_000;
const EVERY_PRODUCT = "all";

const whose = (product) => (product === EVERY_PRODUCT ? "all products" : product);
const titled = (names) => names.map((name) => [name, title(name)]);

function remove(product, name) {
  const words = h("p", "From the next part on, the uncorrected value is held to the limits.");
  return ask(`Remove the correction of ${title(name).toLowerCase()}`, words, "Remove", () =>
    send("DELETE", `correction${queryString({ product, name })}`),
  );
}

function putInForce({ product, name, correction, is_warranted: isWarranted }) {
  const words = [
    h("p", `${title(name)} of ${whose(product)} would be ${formula(correction)}, from the next part on.`),
    !isWarranted && h("p", h("b", "The samples do not show that this is needed.")),
    note("It is judged with its interval. Have the product's control limits learned anew afterwards."),
  ];
  return ask("Put the correction in force", words, "Put in force", async () => {
    await send("PUT", `correction${queryString({ product, name })}`, correction);
    toast("The correction is in force.");
  });
}

/** `valueNames` gives the names under which the laboratory's values were entered. */
export function corrections(valueNames) {
  const outcome = h("div.stack");

  async function fit(query) {
    fill(outcome);
    const proposal = await get("correction", query, FIT_TIMEOUT_MS);
    const buttons = h(
      "div.row",
      proposal.correction && button("Put in force…", () => putInForce(proposal), proposal.is_warranted ? "main" : ""),
      button("Save to print", () => saveReport("correction.html", "correction.html", query)),
    );
    fill(outcome, h("h3", proposal.assessment.title), assessed(proposal.assessment), buttons);
  }

  function drawInForce({ byProduct, models }) {
    const rows = Object.entries(byProduct ?? {}).flatMap(([product, own]) =>
      Object.entries(own).map(([name, correction]) => [
        whose(product),
        title(name),
        formula(correction),
        correction.scatter,
        Object.values(models).includes(correction.model) ? correction.samples : h("b", "⚠ For another model"),
        h(
          "div.row",
          button("Fit again", () => fit({ product, name, source: correction.source })),
          button("Remove", () => remove(product, name)),
        ),
      ]),
    );
    const heads = ["Product", "Value", "Worked out as", "Scatter", "Analyses", ""];
    return table("Corrections", heads, rows, "None is in force.", "cards");
  }

  function drawForm({ products, names, sources }) {
    const row = h(
      "div.row",
      field(
        "Product",
        select({ name: "product" }, [...products, [EVERY_PRODUCT, "All together"]], live.status.product),
      ),
      field("Laboratory's value", select({ name: "value" }, titled(names))),
      field("Worked out from", select({ name: "source" }, titled(sources), null, "The same")),
      h("button", "Fit a correction"),
    );
    return form("form.stack", row, ({ product, value, source }) => {
      if (!value.value) throw new InputError("Enter the laboratory's values first.");
      return fit({ product: product.value, name: value.value, source: source.value });
    });
  }

  const inForce = view(() => ({ byProduct: live.limits.corrections, models: live.status.models }), drawInForce);
  const choosing = view(
    () => ({ products: live.station.products, names: valueNames(), sources: live.station.correctable }),
    drawForm,
  );
  return { node: panel("Corrections", inForce.node, choosing.node, outcome), parts: [inForce, choosing] };
}
