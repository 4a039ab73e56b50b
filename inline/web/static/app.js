// The frame around the pages: the station's state, its alarms, the warning when the screen is stale, and navigation.

import { signIn, signOut } from "./actions.js";
import { currentAddress } from "./address.js";
import { RequestError } from "./api.js";
import { fill, redraw, toast } from "./dom.js";
import { messageOf } from "./forms.js";
import * as live from "./live.js";
import { alarmBar, alarms } from "./pages/alarms.js";
import { history } from "./pages/history.js";
import { instrument } from "./pages/instrument.js";
import { laboratory } from "./pages/laboratory.js";
import { limits } from "./pages/limits.js";
import { line } from "./pages/line.js";
import { part } from "./pages/part.js";
import { check, quality, study } from "./pages/quality.js";
import { routes } from "./pages/routes.js";
import { teach } from "./pages/teach.js";
import { trends } from "./pages/trends.js";
import { versions } from "./pages/versions.js";

// Each takes the address, and gives its `node` and the `parts` that keep it up to date.
const PAGES = {
  line,
  trends,
  history,
  part,
  alarms,
  laboratory,
  quality,
  check,
  study,
  limits,
  versions,
  teach,
  instrument,
  api: routes,
};
const PARENT_PAGES = { part: "history", check: "quality", study: "quality", versions: "limits", api: "instrument" };
const FOR_CAMERAS = 'nav a[href="#teach"], nav a[href="#laboratory"]';
const STATES = { preoperational: "not ready", operational: "running", halted: "halted", error: "error" };
const POLL_MS = 300;
const DRAW_MS = 100;
const STALE_MS = 2200; // without an answer
const STUCK_MS = 6000; // without a heartbeat, which pauses while a part is measured
const OWN_PAUSE_MS = { least: 400, most: 4000 }; // after a longer one, the screen is stale in any case

const byId = (id) => document.getElementById(id);
const openAlarms = alarmBar(byId("alarms"));

let page = null;
let beat = { count: null, at: performance.now() };
let answeredAt = performance.now();
let drawnAt = performance.now();
let isRefused = false;

async function pollStatus() {
  try {
    await live.refresh();
    answeredAt = performance.now();
    isRefused = false;
    if (live.status.heartbeat !== beat.count) beat = { count: live.status.heartbeat, at: answeredAt };
  } catch (error) {
    if (!(error instanceof RequestError)) reportError(error);
    isRefused = error.status === 401;
  }
  setTimeout(pollStatus, POLL_MS);
}

const setText = (id, text) => redraw(byId(id), text, () => text);

/** While the page itself is busy, as with loading its charts, it cannot hear the station. */
function allowForOwnPause() {
  const pauseMs = performance.now() - drawnAt - DRAW_MS;
  drawnAt = performance.now();
  if (pauseMs > OWN_PAUSE_MS.least && pauseMs < OWN_PAUSE_MS.most && !document.hidden) {
    answeredAt = Math.min(drawnAt, answeredAt + pauseMs);
    beat.at = Math.min(drawnAt, beat.at + pauseMs);
  }
}

function draw() {
  allowForOwnPause();
  const isStale = isRefused || performance.now() - answeredAt > STALE_MS || performance.now() - beat.at > STUCK_MS;
  document.body.classList.toggle("stale", isStale);
  byId("stale").hidden = !isStale;
  setText(
    "stale",
    isRefused ? "Sign in to see this station" : "⚠ NOT LIVE: the station does not answer. Trying again…",
  );
  setText("account", live.account ? `Sign out ${live.account}` : "Sign in");
  if (!live.status) return;

  const { name, origin, state } = live.status;
  if (document.title !== name) document.title = name;
  setText("name", name);
  setText("origin", origin);
  setText("state", STATES[state]);
  byId("state").className = `tag ${state}`;
  byId("origin").hidden = byId("state").hidden = false;
  for (const link of document.querySelectorAll(FOR_CAMERAS)) link.hidden = !live.station.has_cameras;
  page ??= openPage();
  for (const section of [openAlarms, ...page.parts]) section.update();
}

function openPage() {
  const address = currentAddress();
  const name = Object.hasOwn(PAGES, address.page) ? address.page : "line";
  const opened = PAGES[name](address);
  fill(document.querySelector("main"), opened.node);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${PARENT_PAGES[name] ?? name}` ? "page" : null;
  }
  return opened;
}

byId("account").onclick = () => (live.account ? signOut() : signIn()).catch((error) => toast(messageOf(error)));
addEventListener("hashchange", () => {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  page = null;
  draw();
});
setInterval(draw, DRAW_MS);
pollStatus();
