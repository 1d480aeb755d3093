// A call's arguments, exactly, with their untrusted parts marked.
//
// They can run to 32 MiB, so the drawing functions are generators that yield what each step cost, and can pause.

import { h } from "./dom.js";
import { Literal } from "./exact-json.js";
import { pieces } from "./visible.js";

/** In characters, with an element counting as several. */
const FIRST_BUDGET = 100_000;
const ELEMENT_COST = 10;
/** Deeper levels are not indented further, or they would leave no room for their text. */
const MAX_INDENTED_DEPTH = 8;

/** `whenWhole` is called once nothing is left to show. */
export function drawArguments(value, untrustedParts, whenWhole) {
  const body = h("div.arguments");
  const legend = h("p.legend");
  const more = h("button", { type: "button", onclick: drawMore }, "Show more");
  const rest = h(
    "p.notice.warn",
    "These arguments are very long, and there is more. Approving needs all of them shown. ",
    more,
  );
  const steps = drawTop(body, value, marksOf(value, untrustedParts));
  let budget = FIRST_BUDGET;

  function drawMore() {
    let step;
    for (let spent = 0; spent < budget && !(step = steps.next()).done;) spent += step.value;
    budget *= 2;
    legend.replaceChildren(...legendOf(body, untrustedParts));
    if (!step.done) return;
    rest.hidden = true;
    whenWhole();
  }

  drawMore();
  return [legend, body, rest];
}

function legendOf(body, untrustedParts) {
  return [
    untrustedParts.length > 0 && h("span", h("mark", "Marked"), " parts came from untrusted content."),
    body.querySelector(".unseen") &&
      h("span", h("span.unseen", "U+…"), " is a character that is invisible, or looks like another."),
  ].filter(Boolean);
}

const newMarks = () => ({ isWhole: false, ranges: [], inner: new Map() });
const UNMARKED = newMarks();

/** The parts as a tree of the value's shape. One that cannot be placed marks all of the nearest value that can. */
function marksOf(root, parts) {
  const tree = newMarks();
  for (const { pointer, start, end } of parts) {
    let [value, marks] = [root, tree];
    for (const segment of pointer.split("/").slice(1)) {
      const key = segment.replaceAll("~1", "/").replaceAll("~0", "~");
      value = value instanceof Map ? value.get(key) : Array.isArray(value) ? value[Number(key)] : undefined;
      if (value === undefined) break;
      if (!marks.inner.has(key)) marks.inner.set(key, newMarks());
      marks = marks.inner.get(key);
    }
    if (typeof value === "string" && start !== undefined) marks.ranges.push([start, end]);
    else marks.isWhole = true;
  }
  return tree;
}

const under = (marks, key) => marks.inner.get(String(key)) ?? UNMARKED;

const add = (parent, tag, ...children) => parent.appendChild(h(tag, ...children));

function* drawTop(body, value, marks) {
  if (!(value instanceof Map) || value.size === 0 || marks.isWhole) {
    return yield* drawValue(add(body, "div.value"), value, marks, 0);
  }
  const list = add(body, "dl");
  for (const [key, inner] of value) {
    const row = add(list, "div");
    yield* drawText(add(add(row, "dt"), "span.text"), key);
    yield* drawValue(add(row, "dd.value"), inner, under(marks, key), 0);
  }
}

function* drawValue(parent, value, marks, depth) {
  yield ELEMENT_COST;
  const isNested = value instanceof Map || Array.isArray(value);
  const holder = marks.isWhole ? add(parent, isNested ? "mark.block" : "mark") : parent;
  if (typeof value === "string") return yield* drawString(add(holder, "span.string.text"), value, marks.ranges);
  if (value instanceof Literal) return yield* drawText(add(holder, "span.literal"), value.text);

  const isObject = value instanceof Map;
  holder.append(isObject ? "{" : "[");
  for (const [key, inner] of value.entries()) {
    const member = add(holder, depth < MAX_INDENTED_DEPTH ? "div.member" : "div");
    if (isObject) {
      yield* drawText(add(member, "span.key.text"), key);
      member.append(": ");
    }
    yield* drawValue(member, inner, under(marks, key), depth + 1);
  }
  holder.append(isObject ? "}" : "]");
}

/** Ranges count Unicode scalar values, and JavaScript's strings count UTF-16 units. */
function* drawString(parent, text, ranges) {
  let [scalar, unit] = [0, 0];
  function takeUpTo(end) {
    const first = unit;
    for (; scalar < end && unit < text.length; scalar++) unit += text.codePointAt(unit) > 0xffff ? 2 : 1;
    return text.slice(first, unit);
  }
  for (const [start, end] of ranges.toSorted(([one], [other]) => one - other)) {
    yield* drawText(parent, takeUpTo(start));
    yield* drawText(add(parent, "mark"), takeUpTo(end));
  }
  yield* drawText(parent, text.slice(unit));
}

function* drawText(parent, text) {
  for (const piece of pieces(text)) {
    parent.append(piece);
    yield typeof piece === "string" ? piece.length : ELEMENT_COST + piece.textContent.length;
  }
}
