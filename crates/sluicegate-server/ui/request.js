// One request: what would run, why a person is asked, and the decision.

import { approvalPath, get, post, request } from "./api.js";
import { drawArguments } from "./arguments.js";
import { field, fill, h, heading, problem, separated } from "./dom.js";
import { parseExactly } from "./exact-json.js";
import { visible } from "./visible.js";
import * as words from "./words.js";

/** A click or key press that was meant for whatever was on the screen before must not approve. */
const ARMING_MS = 700;

const OUTCOMES = new Map([
  ["approved", "Approved. The agent may now make this call, once."],
  ["used", "Approved, and the agent has been let through."],
  ["rejected", "Rejected. The call will not run."],
  ["expired", "This request has expired."],
  ["cancelled", "This request was cancelled."],
  ["replaced", "The agent has since asked for something else under this call's id."],
]);

export class RequestView {
  element = h("article.request", h("p.muted", "Loading…"));
  #status = null;
  #onStatus;
  #isArmed = false;
  #isWhole = false;
  #isBusy = false;
  #isRefreshing = false;
  #arming;
  #badge = h("span");
  #expiry = h("span");
  #reason = h("input", { type: "text", maxlength: 1000, autocomplete: "off" });
  #reject = h("button.danger", { type: "button", onclick: () => this.#decide("reject") }, "Reject");
  #approve = h("button.primary", { type: "button", onclick: () => this.#decide("approve") }, "Approve");
  #next = h("a.button", { hidden: true }, "Next request");
  #failure = h("div");
  // Not a form: Enter in the reason must not choose a decision.
  #decision = h(
    "div.decision",
    h("div.controls", field("Reason (optional, kept in the audit trail)", this.#reason), this.#reject, this.#approve),
    this.#failure,
  );

  constructor(id, onStatus) {
    this.id = id;
    this.#onStatus = onStatus;
  }

  async load() {
    const back = h("a.back", { href: "#/approvals" }, "← Queue");
    try {
      const text = await request(approvalPath(this.id));
      const approval = JSON.parse(text);
      const title = heading(visible(approval.tool));
      fill(
        this.element,
        back,
        h("header", title, this.#badge),
        this.#facts(approval),
        approval.context
          ? this.#details(approval, text)
          : h("p.notice", "The session has ended, and the arguments are gone."),
        this.#decision,
      );
      this.#setStatus(approval.status);
      if (!this.element.isConnected) return;
      title.focus({ preventScroll: true });
      scrollTo(0, 0);
      this.#arm();
      // Another window may have covered this one until then.
      window.onfocus = () => this.#arm();
    } catch (error) {
      fill(this.element, back, problem(error.status === 404 ? new Error("There is no such request.") : error));
    }
  }

  /** Learns what has become of the request. What it asks for never changes. */
  async refresh() {
    if (this.#isRefreshing || !["pending", "approved"].includes(this.#status)) return;
    this.#isRefreshing = true;
    try {
      const { status } = await get(approvalPath(this.id), { details: false });
      if (status !== "pending") this.#setStatus(status);
    } catch {
      // The queue shows that the service is out of reach, and its next poll asks again.
    }
    this.#isRefreshing = false;
  }

  offerNext(address) {
    this.#next.hidden = !address;
    if (address) this.#next.href = address;
  }

  #facts({ session_id, call_id, created_at, expires_at, context }) {
    const owners = context?.principals?.map(words.principal);
    const readers = context?.readers?.map(words.code);
    return words.facts(
      ["Session", words.sessionLink(session_id)],
      context && ["Context", words.labelBadges(context)],
      ["Asked", words.relativeTime(created_at)],
      ["Expires", fill(this.#expiry, words.relativeTime(expires_at))],
      ["Call", visible(call_id)],
      owners && ["Owners", separated(owners, ", ")],
      readers && ["Readers", separated(readers, ", ")],
    );
  }

  #details({ session_id, violations, untrusted_parts, context }, text) {
    const whenWhole = () => {
      this.#isWhole = true;
      this.#arm();
    };
    const caution =
      "The model wrote this call after reading untrusted content, so an attacker may have chosen any of it.";
    return [
      h(
        "section",
        h("h2", "Why you are asked"),
        h(
          "ul.reasons.card",
          violations.map((one) => reason(session_id, one)),
        ),
      ),
      h(
        "section",
        h("h2", "Exact arguments"),
        context.integrity === "untrusted" && h("p.notice.warn", caution),
        drawArguments(parseExactly(text).get("arguments"), untrusted_parts, whenWhole),
      ),
    ];
  }

  #arm() {
    clearTimeout(this.#arming);
    this.#isArmed = false;
    this.#enable();
    this.#arming = setTimeout(() => {
      this.#isArmed = true;
      this.#enable();
    }, ARMING_MS);
  }

  #enable() {
    this.#reject.disabled = this.#isBusy || !this.#isArmed;
    this.#approve.disabled = this.#reject.disabled || !this.#isWhole;
  }

  async #decide(decision) {
    this.#isBusy = true;
    this.#enable();
    fill(this.#failure);
    try {
      const { status } = await post("approve", {
        approval_id: this.id,
        decision,
        reason: this.#reason.value.trim() || null,
      });
      this.#setStatus(status);
      this.#decision.querySelector(".outcome").focus();
    } catch (error) {
      const unsure = "No answer came, so the decision may not have been recorded. It is safe to try again.";
      const late = "Your decision was not recorded: the request was no longer pending.";
      fill(this.#failure, problem(!error.status ? new Error(unsure) : error.status === 409 ? new Error(late) : error));
      await this.refresh();
    }
    this.#isBusy = false;
    this.#enable();
  }

  #setStatus(status) {
    if (status === this.#status || (status === "approved" && this.#status === "used")) return;
    this.#status = status;
    fill(this.#badge, words.wordBadge(status));
    if (status !== "pending") {
      const outcome = this.#decision.querySelector(".outcome") ?? h("p.outcome", { tabindex: -1, role: "status" });
      if (!outcome.parentNode) fill(this.#decision, h("div.controls.closed", outcome, this.#next), this.#failure);
      fill(outcome, OUTCOMES.get(status) ?? words.prose(status));
      this.#decision.dataset.status = status;
      fill(this.#expiry, "–");
    }
    this.#onStatus(status);
  }
}

function reason(session, { type, message, caused_by }) {
  const causes = caused_by.map((cause) => words.causeLink(session, cause));
  return h(
    "li",
    h("strong", words.violationName(type)),
    h("p.muted", words.sentence(message), causes.length > 0 && [" Caused by ", separated(causes, ", "), "."]),
  );
}
