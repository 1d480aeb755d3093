// JSON as it was written. `JSON.parse` rounds long numbers, and moves keys that look like integers to the front.

/** A number, `true`, `false` or `null`, as spelled. */
export class Literal {
  constructor(text) {
    this.text = text;
  }
}

/** Valid JSON as strings, arrays, Maps and Literals. */
export function parseExactly(text) {
  const token = /[\s,:]*([[\]{}"]|[^\s,:[\]{}]+)/y;
  const next = () => token.exec(text)[1];

  function string() {
    const start = token.lastIndex - 1;
    let end = start + 1;
    while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
    token.lastIndex = end + 1;
    return JSON.parse(text.slice(start, end + 1));
  }

  function value(first) {
    if (first === '"') return string();
    if (first === "[") {
      const items = [];
      for (let item = next(); item !== "]"; item = next()) items.push(value(item));
      return items;
    }
    if (first === "{") {
      const entries = new Map();
      while (next() !== "}") entries.set(string(), value(next()));
      return entries;
    }
    return new Literal(first);
  }

  return value(next());
}
