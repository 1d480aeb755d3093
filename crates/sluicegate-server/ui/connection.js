// Whether the service answers, and asking it again until it does.

import { changed } from "./state.js";

const POLL_MS = 1500;
const STALLED_MS = 4000;

/** `health` is "live", "stalled" or "offline". When it is offline, `trouble` says why. */
export const connection = { health: "live", trouble: null };

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));

function report(health, trouble = null) {
  Object.assign(connection, { health, trouble });
  changed();
}

/** Asks something that the service answers quickly, and takes its health from how that goes. */
export async function probe(ask) {
  const timer = setTimeout(() => connection.health === "live" && report("stalled"), STALLED_MS);
  try {
    const reply = await ask();
    report("live");
    return reply;
  } catch (error) {
    if (error.status === 401) report("live");
    else report("offline", error.message);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Lets a failed request pass, for work that is repeated anyway. A bug is still thrown. */
export function unlessBug(error) {
  if (error.isOutage === undefined) throw error;
}

/** Repeats `refresh`, with a pause before each time, until the signal aborts. */
export async function keepFresh(signal, refresh) {
  for (await pause(); !signal?.aborted; await pause()) await refresh().catch(unlessBug);
}

/** What `load` gives, once an outage is over. `onOutage` is told of each failure until then. */
export async function untilReachable(signal, load, onOutage) {
  for (;;) {
    try {
      const loaded = await load();
      signal?.throwIfAborted();
      return loaded;
    } catch (error) {
      if (!error.isOutage) throw error;
      signal?.throwIfAborted();
      onOutage?.(error);
    }
    await pause();
    signal?.throwIfAborted();
  }
}
