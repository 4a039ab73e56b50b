// Forms. What was typed stays until it has been taken, and bad input never becomes another value.

import { RequestError } from "./api.js";
import { fill, h, hideToast, problem } from "./dom.js";
import { inPlainWords, unitOf } from "./words.js";

/** What the user must mend. */
export class InputError extends Error {}

/** The sentence for a failure. Any other error is a fault of the page, and goes on to the console. */
export function messageOf(error) {
  if (error instanceof InputError) return error.message;
  if (error instanceof RequestError) return inPlainWords(error.message);
  reportError(error);
  return "The page has failed. Load it again.";
}

/** A text field, since a browser's number field drops a decimal comma, and reads a slip as blank. */
export const numberInput = (attributes) =>
  h("input.number", { type: "text", inputmode: "decimal", autocomplete: "off", ...attributes });

/** The number in a field, or null if it is blank. `what` names it in a message, and `name` ends in its unit. */
export function numberIn(input, what, name = "") {
  const isAShare = unitOf(name) === "%";
  const text = input.value.trim().replace("−", "-");
  const number = (isAShare ? text.replace(/\s*%$/, "") : text).replace(",", ".");
  const isAsGiven = input.value === input.dataset.given;
  if (!text) return null;
  if (isAsGiven) return Number(text);
  if (!/^[+-]?(\d+\.?\d*|\.\d+)$/.test(number)) refuse(input, `${what}: “${text}” is not a number.`);
  if (!isAShare && /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(number)) {
    refuse(input, `${what}: “${text}” could have a thousands mark. Write ${number.replace(".", "")} or ${text}0.`);
  }
  return Number(number);
}

/** The attributes of a field that starts with a stored number. */
export const given = (number) => ({ value: number, "data-given": number });

export function refuse(input, message) {
  input.ariaInvalid = "true";
  input.addEventListener("input", () => (input.ariaInvalid = null), { once: true });
  input.focus();
  throw new InputError(message);
}

/** `submit` gets the form's fields by name. While it runs, nothing can be submitted. If it fails, the form says why. */
export function form(spec, children, submit) {
  const message = h("div.message");
  let isBusy = false;
  const node = h(spec, { onsubmit }, children, message);

  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    node.ariaBusy = "true";
    fill(message);
    hideToast(); // it was about the step before
    try {
      await submit(Object.fromEntries([...node.elements].map((input) => [input.name, input])));
    } catch (error) {
      fill(message, problem(messageOf(error))).scrollIntoView({ block: "nearest" });
    } finally {
      isBusy = false;
      node.ariaBusy = null;
    }
  }
  return node;
}

/** A form in a dialog, which stays until `submit` has succeeded. Resolves to whether it has. */
export function ask(title, children, action, submit = null) {
  const dialog = h("dialog", { "aria-label": title });
  const cancel = submit && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const buttons = h("div.row.actions", h("button.main", action), cancel);
  const asking = form("form.stack", [h("h2", title), children, buttons], async (fields) => {
    cancel?.toggleAttribute("disabled", true); // it could no longer stop anything
    try {
      await submit?.(fields);
    } finally {
      cancel?.toggleAttribute("disabled", false);
    }
    dialog.close("done");
  });
  dialog.oncancel = (event) => asking.ariaBusy && event.preventDefault();
  document.body.append(fill(dialog, asking));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}
