// Requests to the station. Every failure is a RequestError with a sentence for the user.

const READ_TIMEOUT_MS = 15_000;
const WRITE_TIMEOUT_MS = 90_000;

export class RequestError extends Error {
  /** `status` is null if the station did not answer. */
  constructor(message, status = null) {
    super(message);
    this.status = status;
  }
}

export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const url = (path, query = {}) => `api/v1/${path}${queryString(query)}`;

async function request(address, options, ifUnanswered) {
  let response;
  let answer;
  try {
    response = await fetch(address, options);
    answer = response.status === 204 ? {} : await response.json();
  } catch {
    throw new RequestError(ifUnanswered);
  }
  if (!response.ok) throw new RequestError(answer.detail ?? ifUnanswered, response.status);
  return answer;
}

export const get = (path, query = {}, timeoutMs = READ_TIMEOUT_MS) =>
  request(url(path, query), { signal: AbortSignal.timeout(timeoutMs) }, "The station did not answer.");

/** Pages use `send` of actions.js, which also sees to the sign-in. */
export function write(method, path, body, headers = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const options = {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: isJson ? { ...headers, "Content-Type": "application/json" } : headers,
    signal: AbortSignal.timeout(WRITE_TIMEOUT_MS),
  };
  return request(url(path), options, "The station did not answer, so this may not have been done.");
}

/** Resolves to a file that the station makes, or throws why it does not. */
export async function getFile(path, query) {
  const ifUnanswered = "The station did not send the whole file.";
  const response = await fetch(url(path, query)).catch(() => null);
  const content = await (response?.ok ? response.blob() : response?.json())?.catch(() => null);
  if (!(content instanceof Blob)) throw new RequestError(content?.detail ?? ifUnanswered, response?.status);
  return content;
}
