// Searching the audit trail. The filters live in the address, so that a search can be shared.

import { get, now, queryString, sessionPath } from "./api.js";
import { field, fill, h, heading, problem } from "./dom.js";
import { EVENTS, describe } from "./events.js";
import { visible } from "./visible.js";
import { VIOLATIONS, clockTime, counted, prose, violationName } from "./words.js";

const PAGE_SIZE = 200;
const PERIODS = [
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["all", "All time"],
];
const SHORTCUTS = [
  ["Denials", { decision: "deny" }],
  ["Approvals", { type: "approval" }],
  ["Locked sessions", { type: "locked" }],
  ["New sessions", { type: "session_created" }],
];

export async function auditPage(main, parameters, signal) {
  const form = filters(parameters);
  const { hours, ...query } = Object.fromEntries(new FormData(form));
  if (hours !== "all") query.since = new Date(now() - hours * 3_600_000).toISOString();

  const results = h("ol.results.card", { hidden: true });
  const progress = h("p.muted", { role: "status" });
  const more = h("button", { type: "button", onclick: search, hidden: true }, "Show more");
  const failure = h("div");
  const title = heading("Audit");
  const shortcuts = SHORTCUTS.map(([name, filter]) => h("a", { href: address({ ...filter, hours }) }, name));
  fill(
    main,
    h("div.page", h("header", title, h("p.shortcuts", shortcuts)), form, progress, results, failure, h("p", more)),
  );
  title.focus();

  async function search() {
    more.disabled = true;
    progress.textContent = "Searching…";
    fill(failure);
    try {
      const wanted = results.childElementCount + PAGE_SIZE;
      // In a large store, a page can be empty without being the last.
      do {
        const page = await get("audit", { ...query, limit: wanted - results.childElementCount });
        results.append(...page.events.map(result));
        query.after = page.next;
      } while (query.after && results.childElementCount < wanted && !signal.aborted);
      const found = counted(results.childElementCount, "event");
      if (query.after) progress.textContent = `The first ${found}, oldest first. There may be more.`;
      else progress.textContent = results.childElementCount ? `${found}, oldest first.` : "No events match.";
    } catch (error) {
      progress.textContent = "";
      fill(failure, problem(error.status === 404 ? new Error("There is no such session.") : error));
    }
    results.hidden = results.childElementCount === 0;
    more.hidden = !query.after;
    more.disabled = false;
  }
  await search();
}

const address = (query) => `#/audit?${queryString(query)}`;

function filters(parameters) {
  const text = (name) => h("input", { type: "text", name, value: parameters.get(name), autocapitalize: "off" });
  const select = (name, options, chosen = parameters.get(name)) =>
    h(
      "select",
      { name },
      options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
    );
  const anyOf = (name, values) => select(name, [["", "Any"], ...[...values].map((value) => [value, prose(value)])]);

  function onsubmit(event) {
    event.preventDefault();
    history.pushState(null, "", address(Object.fromEntries(new FormData(event.target))));
    dispatchEvent(new HashChangeEvent("hashchange"));
  }
  return h(
    "form.filters.card",
    { role: "search", onsubmit },
    field("Session", text("session_id")),
    field("Tool", text("tool")),
    field("Event", anyOf("type", EVENTS.keys())),
    field("Decision", anyOf("decision", ["allow", "deny"])),
    field("Violation", anyOf("violation", VIOLATIONS.keys())),
    field("Period", select("hours", PERIODS, parameters.get("hours") ?? "24")),
    h("button.primary", "Search"),
  );
}

function result(event) {
  const { session_id, seq, time, violations = [] } = event;
  return h(
    "li",
    clockTime(time),
    h(
      "a.where",
      { href: `#/${sessionPath(session_id)}?seq=${seq}` },
      visible(session_id),
      " ",
      h("span.seq", `#${seq}`),
    ),
    h(
      "div.what",
      describe(event),
      violations.map(({ type }) => h("p.muted.small", violationName(type))),
    ),
  );
}
