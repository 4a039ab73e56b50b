// What all pages know about the station. Only this module can assign to these.

import { get } from "./api.js";

const STATUS_TIMEOUT_MS = 2000;
const ACCOUNT_EVERY_MS = 1500; // another tab may sign in or out

export let status = null;
export let station = null; // what changes only with the setup
export let limits = null; // with their `id`
export let account = null; // the name of who is signed in

let setupKey = null;
let accountAt = -Infinity;
let queue = Promise.resolve();

async function read() {
  if (performance.now() - accountAt > ACCOUNT_EVERY_MS) await refreshAccount();
  const latest = await get("status", {}, STATUS_TIMEOUT_MS);
  const key = JSON.stringify([latest.calibration, latest.models, latest.limits]);
  if (key !== setupKey) {
    const [described, inForce] = await Promise.all([get("station"), get(`limits/${latest.limits}`)]);
    station = described;
    limits = { ...inForce, id: latest.limits };
    setupKey = key;
  }
  status = latest;
}

/** One at a time, so that an older answer never overwrites a newer one. */
export function refresh() {
  queue = queue.then(read, read);
  return queue;
}

export async function refreshAccount() {
  account = (await get("session", {}, STATUS_TIMEOUT_MS)).name;
  accountAt = performance.now();
}
