// The service's API, under the token that the person signed in with.

const TOKEN = "sluicegate.token";
const TIMEOUT_MS = 30_000;

/** How far the service's clock is ahead of this device's. */
let skew = 0;

export const now = () => Date.now() + skew;

export const savedToken = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function saveToken(token, isLasting) {
  (isLasting ? localStorage : sessionStorage).setItem(TOKEN, token);
}

export function forgetToken() {
  sessionStorage.removeItem(TOKEN);
  localStorage.removeItem(TOKEN);
}

/** Reloading drops everything that was shown under the token. */
export function signOut() {
  forgetToken();
  location.reload();
}

class Failure extends Error {
  /** `status` is absent when no reply came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** A reply's text. Paths are relative to the page, so that a proxy may serve both under a prefix. */
export async function request(path, { body, token } = {}) {
  let response, text;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${asHeader(token ?? savedToken() ?? "")}` },
      body: body && JSON.stringify(body),
      cache: "no-store",
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    text = await response.text();
  } catch {
    throw new Failure("Sluicegate cannot be reached.");
  }
  // The header counts whole seconds, so a small difference says nothing.
  const ahead = Date.parse(response.headers.get("date")) - Date.now();
  skew = Math.abs(ahead) > 5000 ? ahead : 0;
  if (response.ok) return text;
  if (response.status === 401 && token === undefined) signOut();
  const isProblem = response.headers.get("content-type") === "application/problem+json";
  const detail = isProblem ? `: ${JSON.parse(text).detail}` : "";
  throw new Failure(`Sluicegate answered ${response.status}${detail}.`, response.status);
}

/** `fetch` sends each character as one byte, and the service reads a token as UTF-8. */
const asHeader = (token) => String.fromCharCode(...new TextEncoder().encode(token));

export const get = async (path, query) => JSON.parse(await request(`${path}?${queryString(query)}`));

export const post = async (path, body) => JSON.parse(await request(path, { body }));

export function queryString(query = {}) {
  return new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== "")).toString();
}

export const approvalPath = (id) => `approvals/${encodeURIComponent(id)}`;

export const sessionPath = (id) => `sessions/${encodeURIComponent(id)}`;
