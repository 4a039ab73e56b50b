// Changing something at the station, as the user whose name the page shows.

import { getFile, write } from "./api.js";
import { field, h, toast } from "./dom.js";
import { ask, InputError, messageOf } from "./forms.js";
import * as live from "./live.js";

const UNKNOWN_USER = 401;
const SAVING_MS = 60_000;

export function signIn() {
  const name = h("input", { required: true, autocomplete: "username", value: live.account });
  const password = h("input", { type: "password", required: true, autocomplete: "current-password" });
  return ask("Sign in", [field("Name", name), field("Password", password)], "Sign in", async () => {
    await write("POST", "session", { name: name.value, password: password.value });
    await live.refreshAccount();
  });
}

export async function signOut() {
  await write("DELETE", "session");
  await live.refreshAccount();
}

async function signInOrGiveUp() {
  if (!(await signIn())) throw new InputError("Nothing was done, since nobody is signed in.");
}

/** Resolves to the answer once the page knows the new state. It throws unless the change was made. */
export async function send(method, path, body) {
  const attempt = () => write(method, path, body, { "X-Acting-As": encodeURIComponent(live.account) });
  if (!live.account) await signInOrGiveUp();
  try {
    return await attempt().catch(async (error) => {
      if (error.status !== UNKNOWN_USER) throw error;
      await signInOrGiveUp();
      return attempt();
    });
  } finally {
    await live.refresh().catch(() => {}); // the red bar tells of that
  }
}

/** Saves a report. Those name people, so they are for someone who has signed in. */
export async function saveReport(fileName, path, query = {}) {
  if (!live.account) await signInOrGiveUp();
  const href = URL.createObjectURL(await getFile(path, query));
  h("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

/** A button that is held down until its job is done, so that a double tap does nothing twice. */
export function button(text, job, kind = "") {
  async function onclick() {
    node.disabled = true;
    try {
      await job();
    } catch (error) {
      toast(`⚠ ${messageOf(error)}`);
    } finally {
      node.disabled = false;
    }
  }
  const node = h(`button.${kind}`, { type: "button", onclick }, text);
  return node;
}

export function toggle(text, isOn, job) {
  const node = button(text, job);
  node.ariaPressed = String(isOn);
  return node;
}
