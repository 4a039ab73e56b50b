// An inspector's decision on a manual part.

import { button, send } from "./actions.js";
import { field, h, note, select } from "./dom.js";
import { ask } from "./forms.js";
import { clock } from "./words.js";

const inWords = ({ verdict, by, time, note: why }) =>
  `${verdict === "pass" ? "Passed" : "Rejected"} by ${by} at ${clock(time)}${why ? `: ${why}` : ""}`;

/** The station refuses it if the decision is no longer the one that the page showed. */
async function decide(result, verdict, reload) {
  const earlier = result.decision;
  const choice = select({}, ["pass", "reject"], verdict);
  const why = h("input", { maxlength: 100, required: Boolean(earlier), autofocus: true });
  const fields = [earlier && note(inWords(earlier)), field("Decision", choice), field("Note", why)];
  await ask(`Part ${result.seq}`, fields, "Record", () =>
    send("PUT", `results/${result.seq}/decision`, {
      verdict: choice.value,
      note: why.value.trim() || null,
      replaces: earlier?.time,
    }),
  );
  await reload();
}

export function decision(result, reload) {
  if (result.verdict !== "manual" || result.reason_code === "halted") return null;
  if (result.decision) {
    const other = result.decision.verdict === "pass" ? "reject" : "pass";
    const correct = button("Correct", () => decide(result, other, reload));
    return h("div.row.decision", h("span", inWords(result.decision)), correct);
  }
  return h(
    "div.row.unbroken",
    button("Pass", () => decide(result, "pass", reload)),
    button("Reject", () => decide(result, "reject", reload)),
  );
}
