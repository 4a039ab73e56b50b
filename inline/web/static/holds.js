// Holds on parts and lots.

import { button, send } from "./actions.js";
import { get, queryString } from "./api.js";
import { field, h, note, table, toast } from "./dom.js";
import { ask } from "./forms.js";
import { section } from "./sections.js";
import { capitalised, dateAndTime } from "./words.js";

const EVERY_MS = 4000;

function inWords({ lot, first_seq: first, last_seq: last }) {
  if (lot) return `lot ${lot}`;
  return first === last ? `part ${first}` : `parts ${first} to ${last}`;
}

/** To the History page, with just these parts. */
export const partsLink = ({ lot, first_seq, last_seq }, text) =>
  h("a", { href: `#history${queryString({ lot, first_seq, last_seq })}` }, text);

const reasonInput = () => h("input", { required: true, maxlength: 500 });

/** On a lot, or on a run of parts. Without either, it asks for the lot. */
export function placeHold(held = null) {
  const [lot, reason] = [h("input", { required: true, maxlength: 100 }), reasonInput()];
  const words = note("This marks them in every list and report. It does not move the gate.");
  const fields = [!held && field("Lot", lot), field("Reason", reason), words];
  return ask(`Hold ${held ? inWords(held) : "a lot"}`, fields, "Hold", async () => {
    const hold = await send("POST", "holds", { ...(held ?? { lot: lot.value }), reason: reason.value });
    toast(`On hold: ${inWords(hold.held)}.`);
  });
}

function release(hold) {
  const reason = reasonInput();
  const fields = [note(`Held by ${stepInWords(hold.placed)}`), field("Reason", reason)];
  return ask(`Release ${inWords(hold.held)}`, fields, "Release", () =>
    send("POST", `holds/${hold.id}/release`, { reason: reason.value }),
  );
}

const stepInWords = ({ by, time, reason }) => `${by}, ${dateAndTime(time)}: ${reason}`;

export function holdList() {
  function draw({ holds }) {
    const rows = holds.map((hold) => [
      partsLink(hold.held, capitalised(inWords(hold.held))),
      stepInWords(hold.placed),
      hold.released ? stepInWords(hold.released) : button("Release", () => release(hold).finally(list.reload)),
    ]);
    return table("Holds", ["On", "Placed by", "Released by"], rows, "Nothing has been held.", "cards");
  }
  const list = section({ load: () => get("holds"), draw, everyMs: EVERY_MS });
  return list;
}
