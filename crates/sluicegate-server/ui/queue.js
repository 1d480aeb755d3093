// The live queue, beside the request that is open.
//
// An update never moves a row: new requests join at the end, and closed ones keep their place until the person
// clears them or leaves. Only the person changes which request is open.

import { approvalPath, get } from "./api.js";
import { announce, fill, h, heading } from "./dom.js";
import { RequestView } from "./request.js";
import { visible } from "./visible.js";
import { counted, relativeTime, wordBadge } from "./words.js";

const POLL_MS = 1500;
/** The status of a request that has left the queue, until it is known why. */
const CLOSED = "closed";

export class Queue {
  /** By approval id, in the order shown. */
  #rows = new Map();
  #open = null;
  #hasMore = false;
  #isLive = false;
  #onCount;
  #list = h("ol");
  #health = h("span.health", { role: "status" });
  #clear = h("button.quiet", { type: "button", onclick: () => this.#clearClosed() }, "Clear closed");
  #footnote = h("p.muted.small.footnote");
  #pane = h("div.pane");
  #idle = h("div.idle");
  #element = h(
    "div.inbox",
    h(
      "section.queue",
      { "aria-label": "Queue" },
      h("header", heading("Queue"), this.#health, this.#clear),
      this.#list,
      this.#footnote,
    ),
    this.#pane,
  );

  /** `onCount` is told how many requests wait, as text. */
  constructor(onCount) {
    this.#onCount = onCount;
  }

  /** The address of the request that has waited longest. */
  get oldest() {
    return this.#pending()[0]?.link.hash;
  }

  /** Resolves after the first poll, and keeps polling. */
  async start() {
    try {
      this.#update(await get("approvals", { status: "pending", details: false }));
      this.#isLive = true;
    } catch {
      this.#isLive = false;
    }
    this.#summarise();
    setTimeout(() => this.start(), POLL_MS);
  }

  async show(main, id, signal) {
    if (!this.#element.isConnected) {
      this.#clearClosed();
      fill(main, this.#element);
    }
    this.#element.classList.toggle("has-open", Boolean(id));
    for (const [other, { link }] of this.#rows) link.ariaCurrent = other === id ? "true" : null;
    signal.addEventListener("abort", () => (this.#open = null));
    if (!id) {
      fill(this.#pane, this.#idle);
      return this.#element.querySelector("h1").focus();
    }
    const onStatus = (status) => {
      this.#setStatus(id, status);
      this.#summarise();
    };
    this.#open = new RequestView(id, onStatus);
    fill(this.#pane, this.#open.element);
    await this.#open.load();
  }

  #pending() {
    return [...this.#rows.values()].filter(({ status }) => status === "pending");
  }

  #update({ approvals, next }) {
    const waiting = new Set(approvals.map(({ id }) => id));
    const arrivals = approvals.filter(({ id }) => !this.#rows.has(id));
    for (const approval of arrivals) this.#add(approval);
    for (const [id, { status }] of this.#rows) {
      // A poll that began before a decision may still list its request, so a known outcome stands.
      if (["pending", CLOSED].includes(status)) this.#setStatus(id, waiting.has(id) ? "pending" : CLOSED);
    }
    if (!this.#element.isConnected) this.#clearClosed();
    if (arrivals.length && this.#isLive)
      announce(`${counted(arrivals.length, "new request")}; ${waiting.size} waiting.`);
    if (this.#open && !waiting.has(this.#open.id)) this.#open.refresh();
    this.#hasMore = Boolean(next);
  }

  #add({ id, tool, session_id, created_at }) {
    const state = h("span.state");
    const link = h(
      "a",
      { href: `#/${approvalPath(id)}`, "aria-current": id === this.#open?.id && "true" },
      h("span.tool", visible(tool)),
      state,
      h("span.muted.small", visible(session_id)),
      h("span.muted.small.age", relativeTime(created_at)),
    );
    this.#rows.set(id, { link, state });
    this.#list.append(h("li", link));
    this.#setStatus(id, "pending");
  }

  #setStatus(id, status) {
    const row = this.#rows.get(id);
    if (!row || row.status === status) return;
    row.status = status;
    row.link.classList.toggle("closed", status !== "pending");
    fill(row.state, wordBadge(status));
  }

  #clearClosed() {
    for (const [id, { link, status }] of this.#rows) {
      if (status === "pending") continue;
      link.parentElement.remove();
      this.#rows.delete(id);
    }
    this.#summarise();
  }

  #summarise() {
    const count = this.#pending().length;
    this.#onCount(this.#isLive ? `${count}${this.#hasMore ? "+" : ""}` : "?");
    const health = this.#isLive ? "Live" : "Offline, retrying";
    if (this.#health.textContent !== health) this.#health.textContent = health;
    this.#health.classList.toggle("offline", !this.#isLive);
    this.#clear.disabled = count === this.#rows.size;
    const isEmpty = count === 0 && this.#isLive;
    this.#footnote.textContent = this.#hasMore
      ? "More are waiting, and will join as these close."
      : isEmpty
        ? "Nothing is waiting."
        : "";
    fill(
      this.#idle,
      h("h2", isEmpty ? "All clear" : count ? `${counted(count, "request")} waiting` : "Sluicegate cannot be reached"),
      h("p.muted", count ? "Choose one to see exactly what would run." : "Calls that need a person will appear here."),
    );
    this.#open?.offerNext(this.oldest);
  }
}
