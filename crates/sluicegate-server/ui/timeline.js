// A session's events as a timeline: where its context rose, and what that later blocked.

import { h, separated } from "./dom.js";
import { describe, effectOf } from "./events.js";
import * as words from "./words.js";

const MAX_EFFECTS = 5;
/** Each axis of a label, lowest level first. */
const AXES = { integrity: ["trusted", "untrusted"], confidentiality: ["public", "private", "user_identity"] };
const EFFECTS = { blocked: "Later blocked", waived: "Would have blocked" };

/** For each event, with the parent's locks placed among them by time: what `drawEntry` needs to know of the others. */
export function entriesOf(events, parentLocks) {
  const effects = effectsByCause(events);
  const context = { integrity: "trusted", confidentiality: "public" };
  const entries = [];
  const vouches = new Set();
  const waiting = [...parentLocks];
  const addParentLock = () => entries.push({ event: waiting.shift(), isParents: true, context: { ...context } });
  for (const event of events) {
    while (waiting.length && Date.parse(waiting[0].time) < Date.parse(event.time)) addParentLock();
    if (event.type === "forgot") for (const axis of Object.keys(AXES)) context[axis] = event.context[axis];
    if (event.vouched) vouches.add(event.approval_id);
    const rises = raise(context, joinedBy(event, vouches));
    entries.push({ event, rises, context: { ...context }, effects: effects.get(event.seq) });
  }
  while (waiting.length) addParentLock();
  return entries;
}

export function drawEntry({ event, isParents, context, rises = [], effects }) {
  const later = Object.entries(EFFECTS).map(([effect, name]) => consequences(name, effects?.[effect]));
  return h(
    "li",
    {
      id: `${isParents ? "parent-" : ""}event-${event.seq}`,
      tabindex: -1,
      "data-integrity": context.integrity,
      "data-confidentiality": context.confidentiality,
      "data-rise": rises.length > 0,
    },
    h("span.seq", !isParents && `#${event.seq}`),
    h(
      "div.what",
      describe(event),
      isParents && h("p.muted.small", words.eventLink(event.session_id, event.seq, "in the parent session")),
      rises.length > 0 && h("p.rise", "Context rose to ", separated(rises.map(words.wordBadge), " ")),
      effectOf(event) !== "approved" && event.violations?.map((violation) => finding(event, violation)),
      event.type === "check" &&
        later.some(Boolean) &&
        h("p.muted.small", "While the call was open, its result counted as read."),
      later,
    ),
    words.clockTime(event.time),
  );
}

/** The label that an event added to what the model has read. `vouches` are the approvals that vouched for content. */
function joinedBy(event, vouches) {
  if (event.type === "store_restored") return { integrity: "untrusted", confidentiality: "private" };
  if (event.type === "approval_withdrawn" && vouches.has(event.approval_id)) return { integrity: "untrusted" };
  if (event.type === "session_created") return event.context;
  if (event.type === "inspect") return event.decision === "allow" ? event.label : undefined;
  return event.joined;
}

/** Joins the label into the context, and gives the levels that are new. */
function raise(context, label) {
  const higher = Object.entries(AXES).filter(
    ([axis, levels]) => levels.indexOf(label?.[axis]) > levels.indexOf(context[axis]),
  );
  return higher.map(([axis]) => (context[axis] = label[axis]));
}

/** By a cause's `seq` and then by effect, the later events that it had that effect on. */
function effectsByCause(events) {
  const effects = new Map();
  for (const event of events) {
    for (const { seq } of event.violations?.flatMap(({ caused_by }) => caused_by ?? []) ?? []) {
      if (seq === event.seq) continue;
      if (!effects.has(seq)) effects.set(seq, {});
      (effects.get(seq)[effectOf(event)] ??= new Set()).add(event);
    }
  }
  return effects;
}

function finding({ session_id }, { type, caused_by = [] }) {
  const causes = caused_by.map((cause) => words.causeLink(session_id, cause));
  return h("p.muted.small", words.violationName(type), causes.length > 0 && [", because of ", separated(causes, ", ")]);
}

function consequences(name, events) {
  if (!events) return null;
  const link = ({ session_id, seq, tool, type }) => words.eventLink(session_id, seq, tool ? words.code(tool) : type);
  const links = [...events].slice(0, MAX_EFFECTS).map(link);
  const rest = events.size - links.length;
  const total = ` and ${rest.toLocaleString("en")} more, ${events.size.toLocaleString("en")} in all`;
  return h("p.effects.small", `${name}: `, separated(links, ", "), rest > 0 && total);
}
