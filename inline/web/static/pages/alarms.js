// The open alarms above every page, and the page of past ones.

import { button, send } from "../actions.js";
import { rememberChoices } from "../address.js";
import { get } from "../api.js";
import { field, h, panel, problem, redraw, select, table } from "../dom.js";
import { ask } from "../forms.js";
import { follow, section } from "../sections.js";
import { clock, dateAndTime, plain } from "../words.js";

const MARKS = { high: "▲", medium: "◆", low: "●" };
const SHELF_TIMES = [
  [15, "15 minutes"],
  [60, "1 hour"],
  [480, "8 hours"],
];
const OPEN_EVERY_MS = 600;
const PAST_EVERY_MS = 3000;
const PAGE = 50;

const priorityOf = (alarm) => `${MARKS[alarm.priority]} ${alarm.priority.toUpperCase()}`;

function stateInWords(alarm) {
  if (alarm.state === "acknowledged") return `acknowledged by ${alarm.acknowledged_by}`;
  if (alarm.state === "shelved") return `shelved until ${clock(alarm.shelved_until)}`;
  return alarm.state === "returned" ? `over since ${clock(alarm.returned_at)}, not acknowledged` : "not acknowledged";
}

export function alarmBar(node) {
  const act = (alarm, action, body) => send("POST", `alarms/${alarm.id}/${action}`, body).finally(bar.reload);

  function shelve(alarm, cause) {
    const minutes = select({}, SHELF_TIMES);
    const fields = [h("p", cause.textContent), field("For", minutes)];
    return ask("Shelve this alarm", fields, "Shelve", () => act(alarm, "shelve", { minutes: Number(minutes.value) }));
  }

  function row(alarm) {
    const isQuiet = ["returned", "shelved"].includes(alarm.state);
    const cause = h("b.cause");
    const advice = isQuiet ? "" : alarm.action;
    return h(
      `div.alarm.${isQuiet ? "quiet" : alarm.priority}`,
      h("b", priorityOf(alarm)),
      h("p", cause, ` ${advice} (raised ${clock(alarm.raised_at)}, ${stateInWords(alarm)})`),
      ["unacknowledged", "returned"].includes(alarm.state) && button("Acknowledge", () => act(alarm, "acknowledge")),
      alarm.state === "shelved"
        ? button("Unshelve", () => act(alarm, "shelve", { minutes: 0 }))
        : button("Shelve", () => shelve(alarm, cause)),
    );
  }

  /** A cause's figures move all the time, and that must not take a button from under a finger. */
  function show({ alarms: open }) {
    const withoutFigures = open.map(({ cause, sizes, ...steady }) => steady);
    redraw(node, withoutFigures, (steady) => steady.map(row));
    node.querySelectorAll(".cause").forEach((cause, place) => {
      redraw(cause, open[place].cause, (words) => `${plain(words)}.`);
    });
  }

  const fail = (why) => redraw(node, why, () => problem(`The alarms could not be loaded. ${why}`));
  const bar = follow({ load: () => get("alarms"), show, fail, everyMs: OPEN_EVERY_MS });
  return bar;
}

export function alarms({ choices }) {
  let { before } = choices;

  function turnTo(id) {
    before = id;
    rememberChoices({ before });
  }

  function draw({ alarms: past }) {
    const rows = past.map((alarm) => [
      h("span.unbroken", dateAndTime(alarm.raised_at)),
      h(`span.chip.${alarm.returned_at ? "" : alarm.priority}`, priorityOf(alarm)),
      plain(alarm.cause),
      alarm.returned_at ? clock(alarm.returned_at) : "Still active",
      alarm.acknowledged_at ? `${clock(alarm.acknowledged_at)} by ${alarm.acknowledged_by}` : "Not yet",
    ]);
    const heads = ["Raised", "Priority", "Cause", "Over", "Acknowledged"];
    const newest = before && button("Newest", () => turnTo(null));
    const older = past.length === PAGE && button("Older", () => turnTo(past.at(-1).id));
    return [table("Past alarms", heads, rows, "There has been no alarm.", "cards"), h("div.row", newest, older)];
  }

  const load = () => get("alarms", { closed: true, before, limit: PAGE });
  const list = section({ about: () => before ?? null, load, draw, everyMs: PAST_EVERY_MS });
  return { node: panel("All alarms, newest first", list.node), parts: [list] };
}
