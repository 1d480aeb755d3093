// Building the page. A string only ever becomes a text node.

/** An element. `tag` may carry classes, as in "p.note". Children that are null or false are left out. */
export function h(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.replace(/^on/, ""), value);
    else if (isPresent(value)) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity).filter(isPresent)) element.append(child);
  return element;
}

/** Appends a new element to `parent`, and gives it. */
export const add = (parent, tag, ...children) => parent.appendChild(h(tag, ...children));

const isPresent = (value) => value !== undefined && value !== null && value !== false;

/** A labelled control. The browser's spelling check may send what is typed to a server, so it is off. */
export function field(label, control) {
  control.spellcheck = false;
  return h("label.field", h("span", label), control);
}

/** Says something to a screen reader. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

export const problem = (error) => h("p.notice.bad", { role: "alert" }, error.message);

/** A page's heading, which takes the focus when the page opens. */
export const heading = (...children) => h("h1", { tabindex: -1 }, children);

export const separated = (items, separator) => items.map((item, index) => [index > 0 && separator, item]);
