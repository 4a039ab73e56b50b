import { ask, field, h, toast } from "./dom.js";

/** What the pages share: the latest status, what is in force, and who is signed in. */
export const now = { status: null, station: null, limits: null, account: { name: null } };

export const url = (path, query = {}) => {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `api/v1/${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
};

async function request(address, options) {
  const response = await fetch(address, options);
  if (!response.ok) throw Object.assign(new Error((await response.json()).detail), { status: response.status });
  return response.status === 204 ? {} : response.json();
}

export const get = (path, query, timeoutMs = 15000) =>
  request(url(path, query), { signal: AbortSignal.timeout(timeoutMs) });

const json = (body) => ({ body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });

export async function signIn() {
  const fields = [
    field("Name", h("input", { name: "name", required: true, autocomplete: "username" })),
    field(
      "Password",
      h("input", { name: "password", type: "password", required: true, autocomplete: "current-password" }),
    ),
  ];
  const credentials = await ask("Sign in", fields, "Sign in");
  if (credentials)
    await request(url("session"), { method: "POST", ...json(credentials) }).catch((error) => toast(error.message));
  now.account = await get("session");
  return now.account.name;
}

/** Changes something. Resolves to the reply, or to null once the user has been told why not. */
export async function send(method, path, body) {
  if (!now.account.name && !(await signIn())) return null;
  try {
    return await request(url(path), { method, ...(body instanceof Blob ? { body } : body && json(body)) });
  } catch (error) {
    if (error.status === 401) now.account = { name: null };
    toast(error.status ? error.message : "The station did not answer, so this may not have been done.");
    return null;
  }
}

/** A button that is held down until its job is done, so that a double tap does nothing twice. */
export const button = (text, job, kind = "") =>
  h(
    `button.${kind}`,
    {
      type: "button",
      onclick: async ({ currentTarget }) => {
        currentTarget.disabled = true;
        try {
          await job();
        } finally {
          currentTarget.disabled = false;
        }
      },
    },
    text,
  );

export const clock = (time, withDate = false) =>
  new Date(time).toLocaleString("sv-SE", { timeZone: now.station.time_zone }).slice(withDate ? 0 : 11);
