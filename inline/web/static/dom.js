// Pages are built from nodes, never from HTML text, so whatever users type stays text.

const SVG_TAGS = new Set(["svg", "rect", "path", "line", "circle", "text", "title", "polyline"]);

/** h("a.button", { href }, ...children). Keys that start with "on" are listeners. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) node[key] = value;
      else if (key === "style") Object.assign(node.style, value);
      else if (value != null && value !== false) node.setAttribute(key, value === true ? "" : value);
    }
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

/** Redraws only when the data differs, so that a finger on a button does not lose it. */
export function redraw(node, data, draw) {
  const key = JSON.stringify(data);
  if (node.drawn !== key) fill(node, draw(data));
  node.drawn = key;
}

export const panel = (title, ...children) => h("section.panel", h("h2", title), children);
export const field = (text, input) => h("label", text, input);
export const swatch = (rgb) => h("span.swatch", { style: { background: `rgb(${rgb})` } });
export const facts = (pairs) =>
  h(
    "dl",
    pairs.filter(([, value]) => value != null).map(([name, value]) => [h("dt", name), h("dd", shown(value))]),
  );
export const options = (values, chosen, blank) => [
  blank && h("option", { value: "" }, blank),
  values.map((value) => h("option", { value, selected: value === chosen }, value)),
];

export function table(name, heads, rows, empty = "Nothing yet.") {
  if (!rows.length) return h("p.soft", empty);
  const head = h(
    "tr",
    heads.map((text) => (text ? h("th", { scope: "col" }, text) : h("td"))),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      cells.map((cell) => h("td", shown(cell))),
    ),
  );
  return h(
    "div.scroll",
    { tabindex: 0, role: "region", "aria-label": name },
    h("table", h("thead", head), h("tbody", body)),
  );
}

export const records = (name, rows) => table(name, Object.keys(rows[0] ?? {}), rows.map(Object.values));

export function shown(value) {
  if (Array.isArray(value) && !(value[0] instanceof Node))
    return value.slice(0, 12).map(shown).join(", ") + (value.length > 12 ? " …" : "");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number" || Number.isInteger(value)) return value;
  return Math.abs(value) >= 100 ? value.toFixed(0) : Math.abs(value) >= 1 ? value.toFixed(1) : value.toPrecision(2);
}

const UNITS = { pct: "%", mm: "mm", mm2: "mm²", px: "px", l: "l" };

/** "red_bone_pct" gives ["Red bone", "%"]. */
export function titled(name) {
  const words = name.split("_");
  const unit = words.length > 1 && UNITS[words.at(-1)] ? UNITS[words.pop()] : "";
  const text = words.join(" ");
  return [text[0].toUpperCase() + text.slice(1), unit];
}

export function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  node.hidden = false;
  clearTimeout(node.timer);
  node.timer = setTimeout(() => (node.hidden = true), 7000);
}

/** A form in a dialog. Resolves to its values, or to null if it is cancelled. */
export function ask(title, fields, action, cancellable = true) {
  const dialog = document.querySelector("dialog");
  const cancel = cancellable && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form.stack",
    { method: "dialog" },
    h("h2", { id: "question" }, title),
    fields,
    h("div.row", h("button.main", { value: "yes" }, action), cancel),
  );
  fill(dialog, form).returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? Object.fromEntries(new FormData(form)) : null);
  });
}
