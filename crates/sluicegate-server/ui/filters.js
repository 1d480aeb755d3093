// The audit's search form. Its fields have the names of the API's filters, and so has the address.

import { now } from "./api.js";
import { field, h } from "./dom.js";
import { EVENTS } from "./events.js";
import { go } from "./place.js";
import { CHANNELS, VIOLATIONS, auditAddress, prose } from "./words.js";

export const HOUR_MS = 3_600_000;

/** By length in hours. Choosing one fills in the times, so that the address means the same on any later day. */
const PERIODS = [
  ["", "Any time"],
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
  ["between", "From and to"],
];

/** A time as a `datetime-local` field holds it, or nothing if it is no time. */
function localTime(time) {
  const date = new Date(time ?? NaN);
  return isNaN(date) ? "" : new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export function filterForm(filters) {
  const text = (name) => h("input", { type: "text", name, value: filters[name], autocapitalize: "off" });
  const option = (chosen) => (entry) => h("option", { value: entry[0], selected: entry[0] === chosen }, entry[1]);
  // A value that the list lacks is added to it, so that the form shows what the address says.
  const select = (name, options, chosen = filters[name] ?? options[0][0]) =>
    h(
      "select",
      { name },
      [...new Map([...options, [chosen, new Map(options).get(chosen) ?? chosen]])].map(option(chosen)),
    );
  const anyOf = (name, values) => select(name, [["", "Any"], ...[...values].map((value) => [value, prose(value)])]);

  const oninput = () => (period.value = "between");
  const time = (name) => h("input", { type: "datetime-local", step: 1, value: localTime(filters[name]), oninput });
  const times = { since: time("since"), until: time("until") };
  const period = h("select", { onchange }, PERIODS.map(option(filters.since || filters.until ? "between" : "")));
  function onchange() {
    if (period.value === "between") return;
    const until = now() + 1000;
    times.since.value = period.value && localTime(until - period.value * HOUR_MS);
    times.until.value = period.value && localTime(until);
  }

  function onsubmit(event) {
    event.preventDefault();
    onchange();
    const chosen = Object.fromEntries(new FormData(event.target));
    for (const [name, { value }] of Object.entries(times)) chosen[name] = value && new Date(value).toISOString();
    go(auditAddress(chosen));
  }
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return h(
    "form.filters.card",
    { role: "search", onsubmit },
    field("Session", text("session_id")),
    field("Call id", text("call_id")),
    field("Agent", text("agent")),
    field("Tool", text("tool")),
    field("Event", anyOf("type", EVENTS.keys())),
    field("Outcome of a call", anyOf("outcome", ["allowed", "asked", "denied"])),
    field("Decision", anyOf("decision", ["allow", "deny"])),
    field("Violation", anyOf("violation", VIOLATIONS.keys())),
    // The overview links to these two.
    filters.source_tool && field("Caused by", text("source_tool")),
    filters.source_channel && field("Caused by", select("source_channel", [["", "Any"], ...CHANNELS])),
    field("Period", period),
    field(`From (${zone})`, times.since),
    field(`To (${zone})`, times.until),
    field(
      "Order",
      select("order", [
        ["newest", "Newest first"],
        ["oldest", "Oldest first"],
      ]),
    ),
    h("button.primary", "Search"),
  );
}
