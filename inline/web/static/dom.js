// Pages are built from nodes, never from HTML text, so whatever users type stays text.

import { shown } from "./words.js";

const SVG_TAGS = new Set(["svg", "rect", "path", "title"]);
const TOAST_MS = 7000;

const drawnFrom = new WeakMap();
let toastTimer = null;

/** h("a.button", { href }, ...children). Keys that start with "on" are listeners. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node[key] = value;
    else if (key === "style") Object.assign(node.style, value);
    else if (value != null && value !== false) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, children);
}

/** Nodes that are in place already are left alone, so they keep their focus and their hover. */
export function fill(node, ...children) {
  const wanted = children.flat(Infinity).filter((child) => child != null && child !== false);
  const present = [...node.childNodes];
  const isSame = wanted.length === present.length && wanted.every((child, place) => child === present[place]);
  if (!isSame) node.replaceChildren(...wanted);
  drawnFrom.delete(node);
  return node;
}

/** Redraws only when the data differs, so that a finger on a button does not lose it. */
export function redraw(node, data, draw) {
  const key = JSON.stringify([data]);
  if (drawnFrom.get(node) !== key) fill(node, draw(data));
  drawnFrom.set(node, key);
}

export const panel = (title, ...children) => h("section.panel", h("h2", title), children);
export const field = (text, input) => h("label", text, input);
export const note = (...text) => h("p.soft", text);
export const warning = (...text) => h("p.notice.medium", { role: "status" }, text);
export const problem = (text) => h("p.notice.error", { role: "alert" }, `⚠ ${text}`);
export const swatch = (rgb) => h("span.swatch", { style: { background: `rgb(${rgb})` } });
export const folded = (summary, ...children) => h("details", h("summary", summary), h("div.stack", children));
export const lines = (texts) =>
  h(
    "ul.lines",
    texts.map((text) => h("li", text)),
  );

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null);
  return h(
    "dl",
    known.map(([name, value]) => [h("dt", name), h("dd", shown(value))]),
  );
}

/** A choice is a value, or a value and its text. */
export function select(attributes, choices, chosen, blank) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const options = pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", attributes, blank && h("option", { value: "" }, blank), options);
}

/** On a phone, a table of the kind "cards" shows each row as a card, so that no column is cut off. */
export function table(name, heads, rows, empty = "Nothing yet.", kind = "") {
  if (!rows.length) return note(empty);
  const headCells = heads.map((text) => (text ? h("th", { scope: "col" }, text) : h("td")));
  const cell = (value, column) => h("td", { "data-head": heads[column] }, shown(value));
  const body = rows.map((values) => h("tr", values.map(cell)));
  const region = { tabindex: 0, role: "region", "aria-label": name };
  return h("div.scroll", region, h(`table.${kind}`, h("thead", h("tr", headCells)), h("tbody", body)));
}

export function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  node.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hideToast, TOAST_MS);
}

export function hideToast() {
  document.getElementById("toast").hidden = true;
}
