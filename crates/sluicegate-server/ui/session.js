// A session's timeline: where its context rose, and what that later blocked.

import { get, post, sessionPath } from "./api.js";
import { announce, field, fill, h, heading, problem, separated } from "./dom.js";
import { describe, effectOf } from "./events.js";
import { visible } from "./visible.js";
import * as words from "./words.js";

const PAGE_SIZE = 1000;
/** A link to a later event loads this many at most; the rest takes a click. */
const MAX_UNASKED = 5000;
const MAX_EFFECTS = 5;
/** Each axis of a label, lowest level first. */
const AXES = { integrity: ["trusted", "untrusted"], confidentiality: ["public", "private", "user_identity"] };
const EFFECTS = { blocked: "Later blocked", waived: "Would have blocked" };

export async function sessionPage(main, id, options) {
  const { seq, mayUnlock, signal } = options;
  const events = [];
  let after;
  async function loadPage() {
    const page = await get("audit", { session_id: id, limit: PAGE_SIZE, after });
    events.push(...page.events);
    after = page.next;
  }

  fill(main, h("div.page", h("p.muted", "Loading…")));
  // A session that has ended has no state, but keeps its events.
  const state = await get(sessionPath(id), { limit: 1 }).catch((error) =>
    error.status === 404 ? null : Promise.reject(error),
  );
  do await loadPage();
  while (after && events.length < Math.min(Number(seq), MAX_UNASKED));
  signal.throwIfAborted();

  const timeline = h("ol.timeline");
  const rest = h("div");
  function draw() {
    fill(timeline, entries(events));
    const more = h("button", { type: "button", onclick: loadMore }, "Show more");
    fill(rest, after && h("p.notice", `These are the first ${words.counted(events.length, "event")}. `, more));
  }
  async function loadMore({ target }) {
    target.disabled = true;
    await loadPage().then(draw, (error) => rest.append(problem(error)));
    target.disabled = false;
  }

  const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));
  const title = heading(h("span.eyebrow", "Session "), visible(id));
  fill(
    main,
    h(
      "div.page",
      h("header", title, h("button", { type: "button", onclick: reload }, "Refresh")),
      state
        ? overview(state)
        : h(
            "p.notice",
            id.startsWith("~")
              ? "This record is the service's own."
              : "This session has ended. Its audit trail remains.",
          ),
      state?.locked && lock(id, mayUnlock, reload),
      h("section", h("h2", "Timeline"), key(), h("div.card", timeline), rest),
    ),
  );
  draw();
  const target = document.getElementById(`event-${seq}`);
  target?.classList.add("target");
  target?.scrollIntoView({ block: "center" });
  (target ?? title).focus();
}

function overview({ context, capabilities, principals, hops, parent }) {
  return words.facts(
    ["Context now", words.labelBadges(context)],
    ["Hops in this run", String(hops)],
    ["Capabilities", capabilities.length ? separated(capabilities.map(words.code), ", ") : "None"],
    principals.length > 0 && ["Acts for", separated(principals.map(words.principal), ", ")],
    parent && ["Parent", words.sessionLink(parent)],
  );
}

function lock(id, mayUnlock, whenUnlocked) {
  const reason = h("input", { type: "text", maxlength: 1000, autocomplete: "off" });
  const failure = h("div");
  async function unlock() {
    try {
      await post(`${sessionPath(id)}/unlock`, { reason: reason.value.trim() || null });
      announce("The session is unlocked.");
      whenUnlocked();
    } catch (error) {
      fill(failure, problem(error));
    }
  }
  const button = h("button", { type: "button", onclick: unlock }, "Unlock");
  return h(
    "div.notice.bad.lock",
    h(
      "p",
      h("strong", "This session is locked."),
      " The model wrote a blocked pattern, so no call runs until an approver unlocks it.",
    ),
    mayUnlock && h("div.controls", field("Reason (optional, kept in the audit trail)", reason), button),
    failure,
  );
}

const key = () =>
  h(
    "p.legend",
    h("span", h("span.swatch.untrusted"), " Context is untrusted"),
    h("span", h("span.swatch.private"), " Context is confidential"),
  );

function entries(events) {
  const effects = effectsByCause(events);
  const context = { integrity: "trusted", confidentiality: "public" };
  return events.map((event) => {
    const rises = raise(context, joinedBy(event));
    const later = Object.entries(EFFECTS).map(([effect, name]) =>
      consequences(name, effects.get(`${effect} ${event.seq}`)),
    );
    return h(
      "li",
      {
        id: `event-${event.seq}`,
        tabindex: -1,
        "data-integrity": context.integrity,
        "data-confidentiality": context.confidentiality,
        "data-rise": rises.length > 0,
      },
      h("span.seq", `#${event.seq}`),
      h(
        "div.what",
        describe(event),
        rises.length > 0 && h("p.rise", "Context rose to ", separated(rises.map(words.wordBadge), " ")),
        effectOf(event) !== "approved" && event.violations?.map((violation) => finding(event, violation)),
        event.type === "check" &&
          later.some(Boolean) &&
          h("p.muted.small", "While the call was open, its result counted as read."),
        later,
      ),
      words.clockTime(event.time),
    );
  });
}

/** The label that an event added to what the model has read. */
function joinedBy(event) {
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

/** The events that each cause had an effect on, by the effect and the cause's `seq`. */
function effectsByCause(events) {
  const effects = new Map();
  for (const event of events) {
    for (const { seq } of event.violations?.flatMap(({ caused_by }) => caused_by ?? []) ?? []) {
      const key = `${effectOf(event)} ${seq}`;
      effects.set(key, (effects.get(key) ?? new Set()).add(event));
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
  return h(
    "p.effects.small",
    `${name}: `,
    separated(links, ", "),
    events.size > links.length && ` and ${events.size - links.length} more`,
  );
}
