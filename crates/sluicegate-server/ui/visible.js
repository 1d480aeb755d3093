// Other people's text, with nothing in it left unseen.

import { add, h } from "./dom.js";

const UNSEEN = String.raw`(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]`;
const LATIN = String.raw`\p{Script=Latin}`;
const LIKE_LATIN = String.raw`[\p{Script=Cyrillic}\p{Script=Greek}]`;
const ACCENTS = String.raw`\p{M}{0,4}`;

const NOTABLE = new RegExp(
  [
    String.raw`\r?\n`,
    String.raw`(?<tab>\t)`,
    // Tag characters spell ASCII that a model reads and a person does not.
    String.raw`(?<tags>[\u{e0020}-\u{e007e}]{1,1000})`,
    // A tall stack of accents would be drawn over the lines around it.
    String.raw`(?<unseen>${UNSEEN}|(?<=\p{M}{4})\p{M})\k<unseen>{0,9999}`,
    `(?<lookalike>${LIKE_LATIN}(?:(?<=${LATIN}${ACCENTS}.)|(?=${ACCENTS}${LATIN})))`,
  ].join("|"),
  "gu",
);
/** The most UTF-16 units that `NOTABLE` looks ahead. */
const LOOKAHEAD = 10;

/** The letters of the blocks that Unicode keeps for scripts written from right to left. */
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}](?<=\p{L})/u;

const MAX_PIECE = 2000;
/** What drawing an element costs, in characters of plain text. */
export const ELEMENT_COST = 10;

const codePoint = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

/** A name, id or note. Right-to-left letters in it cannot reorder what is around it. */
export function visible(text) {
  const element = h("bdi.text", { dir: "ltr" });
  Array.from(write(element, [{ text }]));
  return element;
}

/**
 * Adds a text to `parent`, piece by piece, and yields what each piece cost. The text comes in spans, of which the
 * untrusted ones are marked. It is read as a whole, since a span's edge can fall within a word or a line.
 */
export function* write(parent, spans) {
  const text = spans.map((span) => span.text).join("");
  const hasRightToLeft = RIGHT_TO_LEFT.test(text);
  let [start, line] = [0, null];
  for (const span of spans) {
    let mark;
    for (const { at, piece, endsLine } of pieces(text, start, start + span.text.length)) {
      if (endsLine) line = null;
      else line ??= (hasRightToLeft && directedLine(parent, text, at)) || parent;
      const holder = line ?? parent;
      if (span.untrusted && holder.lastChild !== mark) mark = add(holder, "mark");
      (mark ?? holder).append(piece);
      yield typeof piece === "string" ? piece.length : ELEMENT_COST + piece.textContent.length;
    }
    start += span.text.length;
  }
}

/**
 * Adds an element for the line that starts at `start`, if that has right-to-left words. It runs from the right if it
 * starts with one, or if they are at least half of its words.
 */
function directedLine(parent, text, start) {
  const end = text.indexOf("\n", start);
  const words = text.slice(start, end < 0 ? undefined : end).match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  const count = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  if (count === 0) return null;
  const dir = RIGHT_TO_LEFT.test(words[0]) || 2 * count >= words.length ? "rtl" : "ltr";
  return add(parent, count < words.length ? "span.line.mixed" : "span.line", { dir });
}

/** The text from `start` to `end` as short strings and elements, each with where it starts. */
function* pieces(whole, start, end) {
  const text = whole.slice(0, end + LOOKAHEAD);
  for (let at = start; at < end;) {
    NOTABLE.lastIndex = at;
    const match = NOTABLE.exec(text);
    const plainEnd = Math.min(match?.index ?? end, end);
    while (at < plainEnd) {
      const cut = at + MAX_PIECE + (text.codePointAt(at + MAX_PIECE - 1) > 0xffff);
      const piece = text.slice(at, Math.min(cut, plainEnd));
      yield { at, piece };
      at += piece.length;
    }
    if (at === end) return;
    const found = match[0].slice(0, end - at);
    const endsLine = found.endsWith("\n");
    yield { at, piece: notable(found, { ...match.groups, endsLine }), endsLine };
    at += found.length;
  }
}

function notable(text, { endsLine, tab, tags, lookalike }) {
  if (endsLine) return h(text === "\n" ? "span.line-end" : "span.line-end.crlf", "\n");
  if (tab) return h("span.tab", "\t");
  if (lookalike) return h("span.lookalike", text, h("span.unseen", codePoint(text)));
  const characters = [...text];
  if (tags) {
    const spelled = String.fromCodePoint(...characters.map((tag) => tag.codePointAt(0) - 0xe0000));
    return h("span.unseen", `hidden tags: ${spelled}`);
  }
  return h("span.unseen", codePoint(text), characters.length > 1 && ` ×${characters.length}`);
}
