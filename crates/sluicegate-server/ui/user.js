// Who is signed in to this tab. The token and the name are set together and never change, so the name that the page
// shows is the name that the audit records, whatever other tabs do.

import { changed, kept } from "./state.js";

const TOKEN = "sluicegate.token";
const REFUSED = "sluicegate.refused";
const STORAGES = [sessionStorage, localStorage];

/** The `token`, and the `name` and `role` of its credential. */
export const user = {};

export const isApprover = () => user.role === "approver";

export const savedToken = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

/** Whether the service stopped accepting this tab's token. */
export const wasRefused = () => sessionStorage.getItem(REFUSED) !== null;

export function saveToken(token, isLasting) {
  for (const key of [TOKEN, REFUSED]) sessionStorage.removeItem(key);
  (isLasting ? localStorage : sessionStorage).setItem(TOKEN, token);
}

export function forgetRefused(token) {
  for (const storage of STORAGES) if (storage.getItem(TOKEN) === token) storage.removeItem(TOKEN);
  sessionStorage.setItem(REFUSED, "");
}

/** Reloading drops everything that was shown under the token. */
export function signOut() {
  for (const storage of STORAGES) storage.removeItem(TOKEN);
  for (const map of Object.values(kept)) map.clear();
  changed();
  location.reload();
}
