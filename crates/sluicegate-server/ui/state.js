// How views follow state. A fact is held in one place, whoever changes it calls `changed`, and views `watch` it.

const KEPT = "sluicegate.kept";
const changes = new EventTarget();
const saved = JSON.parse(sessionStorage.getItem(KEPT) ?? "{}");

/** What the person has typed or asked for, and the service has not confirmed. It outlasts a reload of the tab. */
export const kept = {
  /** Reasons that were typed, by what they are for. */
  reasons: new Map(saved.reasons),
  /** Decisions that are not known to be recorded, by approval id. */
  attempts: new Map(saved.attempts),
};

export function changed() {
  sessionStorage.setItem(KEPT, JSON.stringify({ reasons: [...kept.reasons], attempts: [...kept.attempts] }));
  changes.dispatchEvent(new Event("change"));
}

/**
 * Draws what `read` gives, now and whenever that differs, until the signal aborts. So a part of the page that has not
 * changed keeps its focus and its selected text.
 */
export function watch(signal, read, draw) {
  let drawn = "nothing yet";
  function update() {
    const value = read();
    const json = JSON.stringify(value);
    if (json === drawn) return;
    drawn = json;
    draw(value);
  }
  changes.addEventListener("change", update, { signal });
  update();
}
