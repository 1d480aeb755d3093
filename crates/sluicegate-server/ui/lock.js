// Locked sessions: the list of them, and the banner on each one's page.

import { getAll, post, sessionPath } from "./api.js";
import { arming, isReasonTooLong, reasonField } from "./controls.js";
import { announce, fill, h, heading, problem } from "./dom.js";
import { lockCause } from "./events.js";
import { refresh } from "./place.js";
import { changed, kept, watch } from "./state.js";
import { isApprover } from "./user.js";
import { visible } from "./visible.js";
import { auditAddress, clockTime, counted, eventLink, sessionLink } from "./words.js";

export async function lockedPage(main, signal) {
  const sessions = await getAll(signal, "sessions", { locked: true, limit: 1000 }, "sessions");
  const title = heading("Locked sessions");
  const row = ({ id, owner, active_at }) =>
    h("li", clockTime(active_at), h("span.where", sessionLink(id)), h("span.muted", "of the agent ", visible(owner)));
  fill(
    main,
    h(
      "div.page",
      h("header", title, h("p.shortcuts", h("a", { href: auditAddress({ type: "locked" }) }, "Every lock, past too"))),
      h("p.muted", sessions.length ? `${counted(sessions.length, "session")} locked now.` : "No session is locked."),
      sessions.length > 0 && h("ol.results.card", sessions.map(row)),
    ),
  );
  title.focus();
}

/** `lock` is the `locked` event that the banner shows, and the only one that its button lifts. */
export function lockBanner(signal, id, lock) {
  return h(
    "div.notice.bad.lock",
    h("p", h("strong", "This session is locked."), " No call runs until an approver unlocks it."),
    h("p", eventLink(lock.session_id, lock.seq, "Locked"), " on ", clockTime(lock.time), " ", lockCause(lock), "."),
    isApprover() && unlockControls(signal, id, lock),
  );
}

function unlockControls(signal, id, lock) {
  const key = `unlock ${lock.session_id} ${lock.seq}`;
  const guard = arming(signal);
  const [reason, complaint] = reasonField(signal, key);
  const button = h("button", { type: "button", onclick: unlock }, "Unlock");
  const failure = h("div");
  let isSending = false;
  watch(
    signal,
    () => guard.isArmed && !isSending && !isReasonTooLong(key),
    (canAct) => (button.disabled = !canAct),
  );

  async function unlock() {
    isSending = true;
    changed();
    try {
      await post(`${sessionPath(id)}/unlock`, { lock: lock.seq, reason: kept.reasons.get(key)?.trim() || null });
      kept.reasons.delete(key);
      announce("The session is unlocked.");
      if (!signal.aborted) refresh();
    } catch (error) {
      const stale = "Nothing was unlocked: this lock has already been lifted, and there may be a newer one.";
      const unsure = "No answer came, so the session may still be locked. It is safe to try again.";
      const again = h("button", { type: "button", onclick: refresh }, "Show how it stands now");
      const isStale = error.status === 409;
      fill(failure, problem(new Error(isStale ? stale : error.isOutage ? unsure : error.message)), isStale && again);
      isSending = false;
      changed();
      (isStale ? again : button).focus();
    }
  }
  return [h("div.controls", reason, button), complaint, failure];
}
