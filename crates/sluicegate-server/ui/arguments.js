// A call's arguments, drawn from the service's outline of them: one row for each value, with its untrusted parts.
//
// They can run to 32 MiB, so the drawing functions are generators that yield what each step cost, and can pause.

import { add, fill, h } from "./dom.js";
import { ELEMENT_COST, visible, write } from "./visible.js";
import { counted } from "./words.js";

/** In characters, with an element counting as several. */
const FIRST_BUDGET = 100_000;
/** Deeper levels are not indented further, or they would leave no room for their text. */
const MAX_INDENTED_DEPTH = 8;
const BRACKETS = { object: "{}", array: "[]" };

/** `whenWhole` is called once nothing is left to show. */
export function drawArguments(outline, whenWhole) {
  const body = h("div.arguments");
  const legend = h("p.legend");
  const more = h("button", { type: "button", onclick: drawMore }, "Show more");
  const rest = h(
    "p.notice.warn",
    "These arguments are very long, and there is more. Approving needs all of them shown. ",
    more,
  );
  const hasMarks = outline.some((row) => row.untrusted || row.spans?.some((span) => span.untrusted));
  const steps = drawTop(body, outline);
  let budget = FIRST_BUDGET;

  function drawMore() {
    let step;
    for (let spent = 0; spent < budget && !(step = steps.next()).done;) spent += step.value;
    budget *= 2;
    fill(
      legend,
      hasMarks && h("span", h("mark", "Marked"), " parts came from untrusted content."),
      body.querySelector(".unseen") &&
        h("span", h("span.unseen", "U+…"), " is a character that is invisible, or looks like another."),
      body.querySelector(".mixed") && h("span", "An arrow shows where a line that mixes directions starts."),
    );
    if (!step.done) return;
    rest.hidden = true;
    whenWhole();
  }

  drawMore();
  return [legend, body, rest];
}

/** The start of each value, so that a long one hides none that follows it. */
export function glance({ values, omitted }) {
  const item = ({ path, text, length }) =>
    h(
      "li",
      h("strong", visible(path)),
      h("span", visible(text), length && h("span.muted", `… ${counted(length, "character")}`)),
    );
  return h("ul.glance.card", values.map(item), omitted > 0 && h("li.muted", `and ${counted(omitted, "more value")}`));
}

/** The entries of the outermost object form a table. */
function* drawTop(body, outline) {
  const [top] = outline;
  if (top.type !== "object" || top.untrusted || outline.length === 1) {
    return yield* drawValue(add(body, "div.value"), outline, 0, 0);
  }
  const list = add(body, "dl");
  for (let index = 1; index < outline.length;) {
    const entry = add(list, "div");
    yield* write(add(add(entry, "dt"), "span.text"), [{ text: outline[index].key }]);
    index = yield* drawValue(add(entry, "dd.value"), outline, index, 0);
  }
}

/** Draws the row at `index` and the rows within it, and returns the index of the row after those. */
function* drawValue(parent, outline, index, indent) {
  yield ELEMENT_COST;
  const { type, depth, untrusted, spans } = outline[index++];
  const holder = untrusted ? add(parent, spans ? "mark" : "mark.block") : parent;
  if (spans) {
    yield* write(add(holder, type === "string" ? "span.string.text" : "span.literal"), spans);
    return index;
  }
  holder.append(BRACKETS[type][0]);
  while (outline[index]?.depth > depth) {
    const member = add(holder, indent < MAX_INDENTED_DEPTH ? "div.member" : "div");
    if (type === "object") {
      yield* write(add(member, "span.key.text"), [{ text: outline[index].key }]);
      member.append(": ");
    }
    index = yield* drawValue(member, outline, index, indent + 1);
  }
  holder.append(BRACKETS[type][1]);
  return index;
}
