// Finding and building elements. Strings only ever become text nodes, never markup.

const TYPING_MS = 250;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string | false | undefined)[]} children
 */
export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * An element of index.html.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} id
 */
export function find(tag, id) {
  const element = document.querySelector(`${tag}#${id}`);
  if (!element) throw new Error(`The page has no ${tag}#${id}.`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string} name A symbol of index.html. */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(namespace, "use")).setAttribute("href", `#i-${name}`);
  return svg;
}

/** @param {string} name @param {string} label @param {() => void} onclick */
export function iconButton(name, label, onclick) {
  return el(
    "button",
    { type: "button", className: "icon-button", ariaLabel: label, title: label, onclick },
    icon(name),
  );
}

/** @param {string} label @param {(event: MouseEvent) => void} onclick */
export const linkButton = (label, onclick) => el("button", { type: "button", className: "link", onclick }, label);

/** Calls back when the user pauses. @param {HTMLInputElement} input @param {() => void} listener */
export function onTyped(input, listener) {
  let timer = 0;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(listener, TYPING_MS);
  });
}

/** Leaves in place the children that stay, and so keeps their focus. @param {Element} parent @param {Node[]} children */
export function setChildren(parent, children) {
  const staying = new Set(children);
  for (const child of [...parent.childNodes]) if (!staying.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.childNodes[index] !== child) parent.insertBefore(child, parent.childNodes[index] ?? null);
  });
}

/** A live region is read out again whenever it is written. @param {Element} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} text @param {"plain" | "warn" | "bad"} tone */
export function note(text, tone) {
  return el("p", { className: `note ${tone}` }, icon("info"), el("span", { dir: "auto" }, text));
}

/** @param {string} href */
export const newTab = (href) => ({ href, target: "_blank", rel: "noopener noreferrer" });

/** That of most of its words. A browser's own `auto` goes by the first letter, which may be a Latin name's. @param {string} text */
export function directionOf(text) {
  const leftward = text.match(/[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{M}]{2,}/gu)?.length;
  if (!leftward) return /\p{L}/u.test(text) ? "ltr" : "auto";
  return 2 * leftward >= (text.match(/[\p{L}\p{M}]{2,}/gu)?.length ?? 0) ? "rtl" : "ltr";
}
