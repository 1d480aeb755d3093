// Other people's text, with nothing in it left unseen.

import { h } from "./dom.js";

const UNSEEN = String.raw`(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]`;
const LATIN = String.raw`\p{Script=Latin}`;
const LIKE_LATIN = String.raw`[\p{Script=Cyrillic}\p{Script=Greek}]`;

const NOTABLE = new RegExp(
  [
    String.raw`(?<lineEnd>\r?\n)`,
    String.raw`(?<tab>\t)`,
    // Tag characters spell ASCII that a model reads and a person does not.
    String.raw`(?<tags>[\u{e0020}-\u{e007e}]{1,1000})`,
    // A tall stack of accents would be drawn over the lines around it.
    String.raw`(?<unseen>${UNSEEN}|(?<=\p{M}{4})\p{M})\k<unseen>{0,9999}`,
    `(?<lookalike>(?<=${LATIN})${LIKE_LATIN}|${LIKE_LATIN}(?=${LATIN}))`,
  ].join("|"),
  "gu",
);

const MAX_PIECE = 2000;

const codePoint = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

/** The text as short strings and elements, in order. */
export function* pieces(text) {
  let done = 0;
  for (const match of text.matchAll(NOTABLE)) {
    yield* plain(text.slice(done, match.index));
    yield notable(match[0], match.groups);
    done = match.index + match[0].length;
  }
  yield* plain(text.slice(done));
}

function* plain(text) {
  for (let start = 0, end; start < text.length; start = end) {
    end = start + MAX_PIECE;
    if (text.codePointAt(end - 1) > 0xffff) end += 1;
    yield text.slice(start, end);
  }
}

function notable(text, { lineEnd, tab, tags, lookalike }) {
  if (lineEnd) return h(lineEnd === "\n" ? "span.line-end" : "span.line-end.crlf", "\n");
  if (tab) return h("span.tab", "\t");
  if (lookalike) return h("span.lookalike", text, h("span.unseen", codePoint(text)));
  const characters = [...text];
  if (tags) {
    const spelled = String.fromCodePoint(...characters.map((tag) => tag.codePointAt(0) - 0xe0000));
    return h("span.unseen", `hidden tags: ${spelled}`);
  }
  return h("span.unseen", codePoint(text), characters.length > 1 && ` ×${characters.length}`);
}

/** A name, id or note. Right-to-left letters in it cannot reorder what is around it. */
export const visible = (text) => h("bdi.text", { dir: "ltr" }, [...pieces(text)]);
