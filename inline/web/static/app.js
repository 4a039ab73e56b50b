// The frame around the pages: status, alarms, the warning when the screen is stale, and navigation.

import { button, clock, get, now, send, signIn } from "./api.js";
import { ask, field, fill, h, redraw } from "./dom.js";
import { history, part } from "./pages/history.js";
import { instrument } from "./pages/instrument.js";
import { laboratory } from "./pages/laboratory.js";
import { limits } from "./pages/limits.js";
import { line } from "./pages/line.js";
import { routes } from "./pages/routes.js";
import { teach } from "./pages/teach.js";

const PAGES = { line, history, part, teach, limits, laboratory, instrument, api: routes };
const POLL_MS = 300;
const STALE_MS = 2200; // without an answer
const STUCK_MS = 6000; // without a heartbeat, which pauses while a part is measured
const MARKS = { high: "▲", medium: "◆", low: "●" };
const $ = (id) => document.getElementById(id);

let page = null; // { node, update }
let beat = { count: null, at: performance.now() };
let answeredAt = performance.now();
let refused = false;
let inForce = null;

/** Runs a job again and again, each time after the last has ended. */
async function repeat(job, pauseMs) {
  for (;;) {
    await job().catch((error) => {
      if (!(error instanceof TypeError || error instanceof DOMException || error.status)) console.error(error);
    });
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

async function pollStatus() {
  const status = await get("status", {}, 2000).catch((error) => {
    refused = error.status === 401;
    throw error;
  });
  const ids = JSON.stringify([status.calibration, status.models, status.limits]);
  if (ids !== inForce) {
    [now.station, now.limits, now.account] = await Promise.all([get("station"), get("limits"), get("session")]);
    inForce = ids;
  }
  if (status.heartbeat !== beat.count) beat = { count: status.heartbeat, at: performance.now() };
  [now.status, refused, answeredAt] = [status, false, performance.now()];
  $("name").textContent = document.title = status.name;
  Object.assign($("origin"), { textContent: status.origin, hidden: false });
  Object.assign($("state"), { textContent: status.state, className: `tag ${status.state}`, hidden: false });
  if (!page) navigate();
}

function showStaleness() {
  const stale = refused || performance.now() - answeredAt > STALE_MS || performance.now() - beat.at > STUCK_MS;
  document.body.classList.toggle("stale", stale);
  $("stale").hidden = !stale;
  if (stale)
    redraw($("stale"), refused, () =>
      refused ? "Sign in to see this station" : "⚠ NOT LIVE: the station does not answer. Trying again…",
    );
  $("account").textContent = now.account.name ? `Sign out ${now.account.name}` : "Sign in";
}

async function shelve(alarm) {
  const minutes = h(
    "select",
    { name: "minutes" },
    [15, 60, 480].map((value) => h("option", { value }, value < 60 ? `${value} minutes` : `${value / 60} h`)),
  );
  const answer = await ask("Shelve this alarm", [h("p", alarm.cause), field("For", minutes)], "Shelve");
  if (answer) await send("POST", `alarms/${alarm.id}/shelve`, { minutes: Number(answer.minutes) });
}

function alarmRow(alarm) {
  const open = ["unacknowledged", "returned"].includes(alarm.state);
  const quiet = ["returned", "shelved"].includes(alarm.state);
  const state = {
    acknowledged: `acknowledged by ${alarm.acknowledged_by}`,
    shelved: `shelved until ${alarm.shelved_until && clock(alarm.shelved_until)}`,
  };
  return h(
    `div.alarm.${quiet ? "quiet" : alarm.priority}`,
    h("b", `${MARKS[alarm.priority]} ${alarm.priority.toUpperCase()}`),
    h(
      "p",
      h("b", `${alarm.cause}. `),
      alarm.action,
      ` (${clock(alarm.raised_at)}, ${state[alarm.state] ?? alarm.state})`,
    ),
    open && button("Acknowledge", () => send("POST", `alarms/${alarm.id}/acknowledge`)),
    alarm.state === "shelved"
      ? button("Unshelve", () => send("POST", `alarms/${alarm.id}/shelve`, { minutes: 0 }))
      : button("Shelve", () => shelve(alarm)),
  );
}

async function pollAlarms() {
  if (now.status) redraw($("alarms"), (await get("alarms")).alarms, (alarms) => alarms.map(alarmRow));
}

function navigate() {
  if (!now.status) return;
  const [name, argument] = location.hash.slice(1).split("/");
  const chosen = Object.hasOwn(PAGES, name) ? name : "line";
  page = PAGES[chosen](argument);
  fill(document.querySelector("main"), page.node);
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${chosen === "part" ? "history" : chosen}` ? "page" : null;
}

$("account").onclick = async () => {
  if (!now.account.name) return signIn();
  if (await send("DELETE", "session")) now.account = { name: null };
};
addEventListener("hashchange", navigate);
setInterval(showStaleness, 200);
repeat(pollStatus, POLL_MS);
repeat(pollAlarms, 2 * POLL_MS);
repeat(async () => page?.update?.(), POLL_MS / 2);
