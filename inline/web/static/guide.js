// Guided work at the cameras: the station asks, and the person does it.

import { button, send } from "./actions.js";
import { h, problem } from "./dom.js";
import { headline } from "./widgets.js";

export const isRunning = (job) => ["asking", "working", "doubting"].includes(job?.stage);

/** Gives the buttons that answer the job's question at `path`. */
export const answering = (job, path, reload) => (text, cancel, kind) =>
  button(text, () => send("POST", path, { cancel, question: job.question }).finally(reload), kind);

/** The stages that all such work shares. */
export function guidance(job, answer) {
  switch (job?.stage) {
    case "asking":
      return [headline("", null, job.text), h("div.row", answer("Done, go on", false, "main"), answer("Cancel", true))];
    case "working":
      return [headline("", null, job.text), h("div.row", answer("Cancel", true))];
    case "done":
    case "cancelled":
      return h("p", { role: "status" }, job.text);
    case "failed":
      return problem(`${job.text} Nothing has changed.`);
    default:
      return null;
  }
}
