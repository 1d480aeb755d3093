// All that the console knows of requests for approval. The queue, the open request and the notices draw from here.

import { approvalPath, get, post, sessionPath } from "./api.js";
import { probe, unlessBug } from "./connection.js";
import { changed, kept } from "./state.js";
import { user } from "./user.js";

/** The status of a request that has left the queue, until it is known why. */
export const CLOSED = "closed";

/** Replies can arrive out of order, so a request only ever moves to a later stage. */
const stage = (status) => ({ pending: 0, [CLOSED]: 0, approved: 1 })[status] ?? 2;

/** By approval id: the service's view of each, without its arguments. */
export const requests = new Map();

export const queue = {
  /** In the order shown. New requests join at the end, and closed ones stay until they are cleared. */
  ids: new Set(),
  isLoaded: false,
  hasMore: false,
  filter: "",
  /** The request that the address names. */
  openId: null,
  /** The request whose buttons or outcome are on the screen. */
  decidingId: null,
};

// A reload cuts off whatever was being sent.
for (const attempt of kept.attempts.values()) if (attempt.state === "sending") attempt.state = "unsure";

const isPending = (id) => requests.get(id).status === "pending";

/** Whether nothing more can become of a request, and all that did is known. */
export const isSettled = (id) => requests.get(id).isSettled;

export const waiting = () => [...queue.ids].filter(isPending);

/** Whether a request holds every word of the filter. */
export function isListed(id) {
  if (!queue.filter) return true;
  const { tool, agent, session_id, call_id, preview } = requests.get(id);
  const values = preview?.values.flatMap(({ path, text }) => [path, text]) ?? [];
  const whole = [id, tool, agent, session_id, call_id, ...values].join(" ").toLowerCase();
  const words = queue.filter.toLowerCase().split(/\s+/);
  return words.every((word) => whole.includes(word));
}

/** The listed request that waits after this one, or else the first that does. */
export function nextAfter(id) {
  const ids = [...queue.ids];
  const place = ids.indexOf(id) + 1;
  return [...ids.slice(place), ...ids.slice(0, place)].find((one) => one !== id && isPending(one) && isListed(one));
}

export function clearClosed() {
  for (const id of queue.ids) if (!isPending(id)) queue.ids.delete(id);
  for (const id of requests.keys()) if (!queue.ids.has(id) && id !== queue.openId) requests.delete(id);
  changed();
}

function learn(view) {
  const known = requests.get(view.id);
  if (!known || stage(view.status) >= stage(known.status)) requests.set(view.id, { ...known, ...view });
}

/** Asks what has become of a request, and gives the reply with the arguments in the form that is asked for. */
export async function loadRequest(id, form = "none") {
  const reply = await get(approvalPath(id), { arguments: form });
  const { outline, violations, context, ...view } = reply;
  // The session holds an answer that reaches beyond the call, for as long as that lasts.
  const mayStand = view.decided?.decision === "approve" && Boolean(view.offer ?? requests.get(id)?.offer);
  const standing = mayStand ? await standingOf(view) : undefined;
  // The service lists repeats only while they matter. Taking the notice away then would move the page under the pointer.
  const repeats = (view.status !== "pending" && requests.get(id)?.repeats) || [];
  learn({
    repeats,
    obstacles: [],
    standing,
    isSettled: stage(view.status) === 2 && !standing,
    ...(form !== "none" && { preview: null }),
    ...view,
  });
  const attempt = kept.attempts.get(id);
  if (attempt && view.decided?.actor === attempt.actor && view.decided.decision === attempt.decision) confirm(id);
  else if (attempt && view.status !== "pending") attempt.state = "late";
  changed();
  return reply;
}

async function standingOf({ id, session_id }) {
  const ended = (error) => (error.status === 404 ? {} : Promise.reject(error));
  const session = await get(sessionPath(session_id), { limit: 1 }).catch(ended);
  return session.standing_approvals?.find(({ approval_id }) => approval_id === id);
}

export async function loadQueue() {
  const { approvals, next } = await probe(() => get("approvals", { status: "pending", details: false }));
  const listed = new Set(approvals.map(({ id }) => id));
  for (const id of waiting()) if (!listed.has(id)) learn({ id, status: CLOSED });
  for (const approval of approvals) learn(approval);
  for (const id of listed) if (isPending(id)) queue.ids.add(id);
  Object.assign(queue, { isLoaded: true, hasMore: Boolean(next) });
  changed();
  fillIn();
}

let isFillingIn = false;

/** Asks, one request at a time, for what the queue's listing leaves out. */
async function fillIn() {
  if (isFillingIn) return;
  isFillingIn = true;
  const unsure = [...kept.attempts].filter(([, { state }]) => state === "unsure").map(([id]) => id);
  const closed = [...queue.ids].filter((id) => requests.get(id).status === CLOSED);
  const unread = waiting().filter((id) => requests.get(id).preview === undefined);
  for (const id of [...unsure, ...closed]) await loadRequest(id).catch(unlessBug);
  for (const id of unread) await loadRequest(id, "preview").catch(unlessBug);
  isFillingIn = false;
}

function confirm(id) {
  kept.attempts.delete(id);
  kept.reasons.delete(id);
}

/**
 * Sends a decision, with any `scope` or `vouch` in `wider`.
 *
 * Until the service confirms it, it is among `kept.attempts`, in one of the states "sending",
 * "unsure" (no answer came), "refused" and "late" (something else closed the request).
 */
export async function decide(id, decision, wider) {
  const { tool, session_id } = requests.get(id);
  const attempt = { decision, actor: user.name, tool, session_id, state: "sending" };
  kept.attempts.set(id, attempt);
  changed();
  try {
    const reason = kept.reasons.get(id)?.trim() || null;
    const { status, decided } = await post("approve?arguments=none", { approval_id: id, decision, reason, ...wider });
    if (requests.has(id)) learn({ id, status, decided });
    confirm(id);
  } catch (error) {
    // A conflict may be with an earlier try of this very decision, whose reply was lost.
    if (error.status === 409) await loadRequest(id).catch(unlessBug);
    const state = error.isOutage || error.status === 409 ? "unsure" : "refused";
    if (attempt.state === "sending") Object.assign(attempt, { state, cause: error.message });
  }
  changed();
}

export function dismiss(id) {
  kept.attempts.delete(id);
  changed();
}
