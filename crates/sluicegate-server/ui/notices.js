// What must be seen on every page: an outage, and each decision that is not known to be recorded.

import { approvalPath } from "./api.js";
import { connection } from "./connection.js";
import { fill, h } from "./dom.js";
import { dismiss, queue } from "./requests.js";
import { kept, watch } from "./state.js";
import { visible } from "./visible.js";
import { code } from "./words.js";

export const attemptText = ({ state, cause }) =>
  ({
    sending: "Your decision is being sent…",
    unsure: "No answer came, so your decision may not have been recorded. It is safe to try again.",
    refused: `Your decision was not recorded. ${cause}`,
    late: "Your decision was not recorded: the request was no longer pending.",
  })[state];

export function showNotices(element) {
  const [outage, attempts] = [h("div"), h("div")];
  fill(element, attempts, outage);
  watch(
    undefined,
    () => connection,
    ({ health, trouble }) => {
      const text = `${trouble ?? "Sluicegate is not answering."} What you see may be out of date. Trying again…`;
      fill(outage, health !== "live" && h("p.notice.bad", { role: "alert" }, text));
    },
  );
  watch(
    undefined,
    () => [...kept.attempts].filter(([id]) => id !== queue.decidingId),
    (unconfirmed) => fill(attempts, unconfirmed.map(attemptNotice)),
  );
}

function attemptNotice([id, attempt]) {
  const { decision, tool, session_id, state } = attempt;
  return h(
    `div.notice.${state === "sending" ? "warn" : "bad"}`,
    { role: "alert" },
    h("p", `You chose to ${decision} `, code(tool), " in session ", visible(session_id), ". ", attemptText(attempt)),
    h("a", { href: `#/${approvalPath(id)}` }, "Open the request"),
    state !== "sending" && h("button.quiet", { type: "button", onclick: () => dismiss(id) }, "Dismiss"),
  );
}
