// The page shows the limits in force with the user's edits on top, so a colleague's change costs neither of them any.

import { button, send, toggle } from "../actions.js";
import { queryString } from "../api.js";
import { differences } from "../differences.js";
import { field, fill, h, lines, note, panel, select, table, toast, warning } from "../dom.js";
import { ask, form, InputError, numberIn, numberInput, refuse } from "../forms.js";
import * as live from "../live.js";
import { view } from "../sections.js";
import { measurementNames, title, titleWithUnit } from "../words.js";
import { rollBackButton } from "./versions.js";

const EVERY_PRODUCT = "all";
const ENDS = ["min", "max"];

// They outlive a visit to another page.
const edits = new Map(); // by product: { measureOnly, ranges: Map of a name to what was typed, or to null if removed }
let editedFrom = null; // the limits in force at the first edit

addEventListener("beforeunload", (event) => edits.size && event.preventDefault());

const withoutId = ({ id, ...limits }) => limits;
const whose = (product) => (product === EVERY_PRODUCT ? "all products" : product);

function productsInForce() {
  const named = live.station.products.map((name) => name.toLowerCase());
  return [...new Set([...named, ...Object.keys(live.limits.limits), EVERY_PRODUCT])];
}

/** Those that were edited, and have been renamed or dropped since. */
const goneProducts = () => [...edits.keys()].filter((product) => !productsInForce().includes(product));

function editsOf(product) {
  if (!edits.size) editedFrom = live.limits;
  if (!edits.has(product)) edits.set(product, { ranges: new Map() });
  return edits.get(product);
}

/** A product's limits as the page shows them. */
function draftOf(product, limits) {
  const { measure_only: measureOnly = false, ...stored } = limits.limits[product] ?? {};
  const own = edits.get(product);
  const names = new Set([...Object.keys(stored), ...(own?.ranges.keys() ?? [])]);
  const ranges = [...names]
    .filter((name) => own?.ranges.get(name) !== null)
    .map((name) => ({ name, stored: stored[name] ?? {}, ...stored[name], ...own?.ranges.get(name) }));
  return { ranges, measureOnly: !ranges.length && (own?.measureOnly ?? measureOnly) };
}

/** Its `read` gives the range as the station takes it. */
function rangeRow(product, range, change) {
  const { name } = range;
  const what = `${title(name)} of ${whose(product)}`;
  const edit = (change) => {
    const { ranges } = editsOf(product);
    ranges.set(name, { ...ranges.get(name), ...change });
  };
  const inputs = ENDS.map((end) =>
    numberInput({
      value: range[end],
      "data-given": range.stored[end],
      "aria-label": `${what}, ${end}`,
      oninput: ({ target }) => edit({ [end]: target.value }),
    }),
  );
  const interval = h("input", {
    type: "checkbox",
    checked: range.use_interval !== false,
    onchange: () => edit({ use_interval: interval.checked ? undefined : false }),
  });
  const isAnEstimate = live.station.measurements.includes(`${name}_low`);
  const subject = h("div", titleWithUnit(name), isAnEstimate && h("label.check", interval, "Manual if unsure"));
  const remove = button("Remove", () => change((own) => own.ranges.set(name, null)));

  function read() {
    const [min, max] = inputs.map((input, place) => numberIn(input, `${what}, ${ENDS[place]}`, name));
    if (min === null && max === null) refuse(inputs[1], `${what}: give a min or a max, or remove the limit.`);
    if (min !== null && max !== null && min > max) refuse(inputs[0], `${what}: the min is above the max.`);
    return [name, { min, max, use_interval: range.use_interval }];
  }
  return { cells: [subject, ...inputs, remove], read };
}

function productPanel(product, limits, redraw) {
  const { ranges, measureOnly } = draftOf(product, limits);
  const change = (edit) => {
    edit(editsOf(product));
    redraw();
  };
  const rows = ranges.map((range) => rangeRow(product, range, change));
  const unused = measurementNames().filter((name) => !ranges.some((range) => range.name === name));
  const add = ({ target }) => change((own) => own.ranges.set(target.value, { min: "", max: "" }));
  const choices = unused.map((name) => [name, titleWithUnit(name)]);
  const adding = select(
    { "aria-label": `Add a limit for ${whose(product)}`, onchange: add },
    choices,
    null,
    "Add a limit…",
  );
  const measuring = toggle("Measure only", measureOnly, () => change((own) => (own.measureOnly = !measureOnly)));
  const isOptional = product === EVERY_PRODUCT && live.station.products.length > 0;
  const ifNone = isOptional ? "None." : "No limits, so every part is manual.";
  const empty = measureOnly ? "It passes whenever it is validly measured." : ifNone;
  const cells = rows.map((row) => row.cells);
  return {
    node: panel(
      whose(product),
      table(`Limits of ${whose(product)}`, ["Measurement", "Min", "Max", ""], cells, empty),
      h("div.row", adding, !rows.length && measuring),
    ),
    read: () =>
      rows.length || measureOnly
        ? [[product, { measure_only: measureOnly, ...Object.fromEntries(rows.map((row) => row.read())) }]]
        : [],
  };
}

function relearn() {
  const product = select({}, live.station.products.length ? live.station.products : [EVERY_PRODUCT]);
  const words = h("p", "The product's control limits are forgotten, and learned from the parts to come.");
  return ask("New control limits", [words, field("Product", product)], "Learn anew", async () => {
    await send("POST", "baselines", { product: product.value });
    toast("The control limits are being learned anew.");
  });
}

export function limits() {
  const grid = h("div.tiles.wide");
  let shown = null; // the limits that the panels were drawn from
  let shownStation = null;
  let panels = [];

  function redraw() {
    const focused = grid.contains(document.activeElement) && document.activeElement.ariaLabel;
    [shown, shownStation] = [live.limits, live.station];
    panels = productsInForce().map((product) => productPanel(product, shown, redraw));
    fill(
      grid,
      panels.map((product) => product.node),
    );
    const again = [...grid.querySelectorAll("input")].find((input) => focused && input.ariaLabel === focused);
    again?.focus();
    again?.setSelectionRange(again.value.length, again.value.length);
  }

  async function save() {
    if (goneProducts().length)
      throw new InputError("Nothing was saved. Drop your edits of what is no longer a product.");
    const wanted = { ...withoutId(shown), limits: Object.fromEntries(panels.flatMap((product) => product.read())) };
    const changes = differences(withoutId(shown), wanted);
    if (changes.length) await send("PUT", `limits${queryString({ replaces: shown.id })}`, wanted);
    discard();
    if (!changes.length) throw new InputError("Nothing differs from the limits in force.");
    toast(`The limits are in force. ${changes.join(". ")}.`);
  }

  function discard() {
    edits.clear();
    redraw();
  }

  function drawState({ isEdited, theirs, gone }) {
    const clash = "The limits in force have changed meanwhile, as follows. Your edits stand on top of that.";
    const orphaned = (product) => [
      warning(
        `You have edited ${product}, which has been renamed or dropped since. Make that edit again where it belongs.`,
      ),
      h(
        "div",
        button(`Drop my edits of ${product}`, () => edits.delete(product)),
      ),
    ];
    return [
      gone.map(orphaned),
      theirs.length > 0 && [warning(clash), lines(theirs)],
      isEdited && h("div.row", note("Your edits are not saved yet."), button("Discard my edits", discard)),
    ];
  }

  const state = view(() => {
    const isEdited = edits.size > 0;
    return {
      isEdited,
      gone: goneProducts(),
      theirs: isEdited ? differences(withoutId(editedFrom), withoutId(live.limits)) : [],
    };
  }, drawState);
  const back = rollBackButton();
  const buttons = h(
    "div.row.actions",
    h("button.main", "Save limits"),
    back.node,
    button("New control limits", relearn),
  );
  const follower = { update: () => (shown !== live.limits || shownStation !== live.station) && redraw() };
  return { node: form("form.stack.actions-first", [buttons, grid, state.node], save), parts: [follower, state, back] };
}
