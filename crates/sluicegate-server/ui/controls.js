// What deciding a request and lifting a lock have in common.

import { field, h } from "./dom.js";
import { changed, kept, watch } from "./state.js";

const ARMING_MS = 700;
const MAX_REASON_BYTES = 4096;

/**
 * Guards buttons against a click or key press that was meant for whatever was on the screen before. `isArmed` turns
 * true after a quiet moment, which starts again on `restart`, on an early click, and when the window takes the focus.
 */
export function arming(signal) {
  let timer;
  const guard = { isArmed: false, restart };
  function set(isArmed) {
    guard.isArmed = isArmed;
    changed();
  }
  function restart() {
    clearTimeout(timer);
    timer = setTimeout(() => set(true), ARMING_MS);
    set(false);
  }
  addEventListener("focus", restart, { signal });
  addEventListener("pointerdown", () => guard.isArmed || restart(), { signal });
  restart();
  return guard;
}

const bytesOver = (key) => new TextEncoder().encode(kept.reasons.get(key)?.trim()).length - MAX_REASON_BYTES;

export const isReasonTooLong = (key) => bytesOver(key) > 0;

/** A field for `kept.reasons` under `key`, and a place below it that says when it is too long. */
export function reasonField(signal, key) {
  const input = h("input", { type: "text", autocomplete: "off", value: kept.reasons.get(key), oninput });
  const complaint = h("p.notice.bad", { role: "alert" });
  function oninput() {
    kept.reasons.set(key, input.value);
    changed();
  }
  watch(
    signal,
    () => Math.max(bytesOver(key), 0),
    (over) => {
      complaint.hidden = over === 0;
      complaint.textContent = `The audit trail keeps a reason of up to 4,096 bytes, and this one is ${over} over.`;
      input.ariaInvalid = over > 0;
    },
  );
  return [field("Reason (optional, kept in the audit trail)", input), complaint];
}
