// The samples of a training folder: picking parts, listing them, and what is known of one.

import { button, toggle } from "../actions.js";
import { get } from "../api.js";
import { field, h, note, select, toast } from "../dom.js";
import { ask, form, given, numberIn, numberInput } from "../forms.js";
import { thumbnail } from "../pictures.js";
import { section } from "../sections.js";
import { title, titleWithUnit, withUnit } from "../words.js";

const PICKS = 9;
const SEARCHED_PARTS = 200;

/** "2026-03-02_0000041" gives "part 41". */
const sampleTitle = (sample) => sample.replace(/^\d{4}-\d\d-\d\d_0*(\d+)$/, "part $1");

export function recentParts(add) {
  async function load() {
    const { results } = await get("history", { limit: SEARCHED_PARTS });
    return results.filter((result) => result.has_frames).slice(0, PICKS);
  }
  const pick = (result) => button([thumbnail(result), `Add part ${result.seq}`], () => add(result.seq));
  const draw = (recent) => (recent.length ? h("div.picks", recent.map(pick)) : note("No part is recorded yet."));
  return section({ load, draw });
}

export function sampleList({ samples, column, open }, show) {
  if (!samples) return note("Loading…");
  const buttons = Object.entries(samples).map(([sample, row]) => {
    const value = row[column] && withUnit(column, row[column]);
    const name = row.laboratory_id ? `laboratory sample ${row.laboratory_id}` : sampleTitle(sample);
    return toggle([row.label, value, name].filter(Boolean).join(" · "), sample === open, () => show(sample));
  });
  return buttons.length ? buttons.reverse() : note("None yet.");
}

export function renameProduct(samples, change) {
  const products = [...new Set(Object.values(samples).map((row) => row.label))].filter(Boolean);
  const old = select({ required: true }, products);
  const name = h("input", { required: true, maxlength: 100 });
  const fields = [
    field("Product", old),
    field("New name", name),
    note("The line follows once you train and activate."),
  ];
  return ask("Rename a product", fields, "Rename", () =>
    change("PATCH", "products", { name: old.value, new_name: name.value }),
  );
}

/** Each field is saved when it is left. Only what was changed is sent, so a colleague's other entries stay. */
export function sampleForm(path, row, column, change, onRemoved) {
  const isFromTheLaboratory = Boolean(row.laboratory_id);
  const inputs = {
    label: h("input", { value: row.label, maxlength: 100, list: "products" }),
    value: numberInput({ ...given(row[column]), disabled: isFromTheLaboratory }),
    group: h("input", { value: row.group, maxlength: 100, disabled: isFromTheLaboratory }),
  };

  async function save() {
    const changed = Object.entries(inputs).filter(([, input]) => input.value !== input.defaultValue);
    if (!changed.length) return;
    const typed = changed.map(([, input]) => input.value);
    const read = (key, input) =>
      key === "value" ? numberIn(input, title(column), column) : input.value.trim() || null;
    await change("PATCH", path, Object.fromEntries(changed.map(([key, input]) => [key, read(key, input)])));
    changed.forEach(([, input], place) => {
      input.defaultValue = typed[place];
    });
    await save(); // another field may have been left meanwhile
  }

  async function remove() {
    await change("DELETE", path);
    onRemoved();
    toast("The sample is removed. Adding its part again brings the painting back.");
  }

  const fields = h(
    "div.row",
    field("Product", inputs.label),
    column && field(titleWithUnit(column), inputs.value),
    field("Group", inputs.group),
    isFromTheLaboratory ? note("Change or remove it on the Lab page.") : button("Remove sample", remove),
  );
  const node = form("form.stack", fields, save);
  node.onchange = () => node.requestSubmit();
  return { node, finish: save };
}
