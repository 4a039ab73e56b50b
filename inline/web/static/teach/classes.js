// The classes of a training folder, and the map that sorts pixels into them.

import { button } from "../actions.js";
import { queryString } from "../api.js";
import { field, h, note, select, swatch, table } from "../dom.js";
import { ask } from "../forms.js";
import { legend } from "../widgets.js";

const NEW_COLORS = ["#1b9e77", "#7a4a2b", "#2a6fdb", "#e7298a", "#a6d854", "#00bcd4", "#ff8c00", "#5e35b1"];
const ROLES = {
  product: "Product: something to measure",
  background: "Background: belt, box, dish or liner",
  foreign: "Foreign: must not be there",
};

const hex = (rgb) => `#${rgb.map((part) => part.toString(16).padStart(2, "0")).join("")}`;

/** It starts empty where the role is not known, so that nobody makes a contaminant a tissue by not looking. */
const roleChoice = (role) => select({ required: true }, Object.entries(ROLES), role, !role && "Choose…");

// Each of these takes `change`, which sends a request about the folder and then loads the folder again.

export function addClass(classes, change) {
  const taken = classes.map(({ rgb }) => hex(rgb));
  const name = h("input", { required: true, maxlength: 100 });
  const role = roleChoice(null);
  const color = h("input", { type: "color", value: NEW_COLORS.find((free) => !taken.includes(free)) });
  const fields = [field("Name", name), field("What it is", role), field("Colour", color)];
  return ask("New class", fields, "Add", () =>
    change("POST", "classes", { name: name.value, role: role.value, color: color.value }),
  );
}

function editClass(old, change) {
  const name = h("input", { required: true, maxlength: 100, value: old.name });
  const role = roleChoice(old.role);
  const fields = [
    field("Name", name),
    field("What it is", role),
    note("The line follows once you train and activate."),
  ];
  return ask(`The class ${old.name}`, fields, "Save", () =>
    change("PATCH", "classes", { name: old.name, new_name: name.value, role: role.value }),
  );
}

function removeClass({ name }, change) {
  const words = h("p", "Its strokes are erased from every sample. That cannot be undone.");
  return ask(`Remove ${name}`, words, "Remove", () => change("DELETE", `classes${queryString({ class_name: name })}`));
}

export function classTable(classes, change) {
  const rows = classes.map((entry) => [
    h("span", swatch(entry.rgb), entry.name),
    ROLES[entry.role] ?? h("span.chip.medium", "Say what it is"),
    h(
      "div.row.unbroken",
      button("Change", () => editClass(entry, change)),
      button("Remove", () => removeClass(entry, change)),
    ),
  ]);
  return table("Classes", ["Class", "What it is", ""], rows, "They appear with the first sample.", "cards");
}

function neuron({ row, column, rgb, name, ambiguous }) {
  const square = { x: column + 0.06, y: row + 0.06, width: 0.88, height: 0.88, rx: 0.15, fill: `rgb(${rgb})` };
  const cross = `M${column + 0.2} ${row + 0.2}l.6 .6m0 -.6l-.6 .6`;
  return [h("rect", square, h("title", name)), ambiguous && h("path", { d: cross })];
}

export function kohonenMap(map) {
  if (!map) return note("This model sorts no pixels.");
  const side = 1 + Math.max(...map.neurons.flatMap(({ row, column }) => [row, column]));
  const classes = new Map(map.neurons.map(({ name, rgb }) => [name, { name, rgb }]));
  const drawing = { viewBox: `0 0 ${side} ${side}`, role: "img", "aria-label": "The Kohonen map" };
  return [
    h("svg.map", drawing, map.neurons.map(neuron)),
    legend([...classes.values()]),
    note("Each square is a colour that the model knows. A cross marks one that is ambiguous."),
  ];
}
