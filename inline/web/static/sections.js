// The parts of a page that keep themselves up to date. Each has an `update`, which the frame calls often.
// None waits for another, and none goes on showing what could not be loaded again.

import { fill, h, note, problem, redraw } from "./dom.js";
import { messageOf } from "./forms.js";

const RETRY_MS = 2000;

/** Draws what `read` gives from what the page knows already. */
export function view(read, draw, spec = "div.stack") {
  const node = h(spec);
  return { node, update: () => redraw(node, read(), draw) };
}

/**
 * Calls `load`, and then `show` or `fail`.
 *
 * `about` gives what is asked for: when that changes, `clear` is called, and an answer to the old question is dropped.
 * It also loads again when `version` changes, and after `everyMs`.
 */
export function follow({ load, show, fail, clear, about = () => null, version = () => null, everyMs = Infinity }) {
  let asked = null;
  let loadedVersion = null;
  let dueAt = 0;
  let pending = null;

  async function reload() {
    const mine = Symbol("request");
    pending = mine;
    asked = JSON.stringify(about());
    loadedVersion = JSON.stringify(version());
    try {
      const data = await load(about());
      if (pending !== mine) return;
      show(data);
      dueAt = performance.now() + everyMs;
    } catch (error) {
      if (pending !== mine) return;
      fail(messageOf(error));
      dueAt = performance.now() + RETRY_MS;
    }
    pending = null;
  }

  function update() {
    if (JSON.stringify(about()) !== asked) {
      clear?.();
      reload();
    } else if (!pending && (JSON.stringify(version()) !== loadedVersion || performance.now() > dueAt)) {
      reload();
    }
  }

  return { update, reload };
}

/** A node that shows what `load` gives, or why it cannot. */
export function section({ draw, spec = "div.stack", ...how }) {
  const node = h(spec);
  const show = (data) => redraw(node, data, draw);
  const fail = (message) => redraw(node, { failed: message }, () => problem(`This could not be loaded. ${message}`));
  return { node, ...follow({ ...how, show, fail, clear: () => fill(node, note("Loading…")) }) };
}
