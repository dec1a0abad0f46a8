// LaTeX in a reply, as MathML.

import { el } from "./dom.js";

/** @import { TokenizerExtension } from "../vendor/marked.esm.js" */

const DISPLAYED = /^(?:\$\$([^]+?)\$\$|\\\[([^]*?[\s\\^_=][^]*?)\\\])/;
/** A closing dollar sign follows no space and precedes no word, which rules out "$5 or $6" and "$5-$6". */
const INLINE = /^(?:\\\(([^]+?)\\\)|\$([^\s$](?:[^$\n]*[^\s$\\])?)\$(?!\w))/;
/** Between dollar signs, what starts with a digit is a price unless it has an operator of LaTeX. */
const PRICE = /^\$[\d.,;:)/-][^\\^_=]*$/;

/** @param {RegExpExecArray | null} match @param {boolean} isDisplayed */
const token = (match, isDisplayed) =>
  match ? { type: "formula", raw: match[0], latex: match[1] ?? match[2], isDisplayed } : undefined;

/** @type {TokenizerExtension[]} */
export const FORMULAS = [
  { name: "formula", level: "block", tokenizer: (text) => token(DISPLAYED.exec(text), true) },
  {
    name: "formula",
    level: "inline",
    start: (text) => /\$|\\[([]/.exec(text)?.index,
    tokenizer(text) {
      const found = token(DISPLAYED.exec(text), true) ?? token(INLINE.exec(text), false);
      return found && !PRICE.test(found.raw) ? found : undefined;
    },
  },
];

/** Shows the source until the library has loaded, and for good if it is not LaTeX. @param {string} raw @param {string} latex @param {boolean} displayMode */
export function formula(raw, latex, displayMode) {
  const element = el("span", { className: displayMode ? "formula displayed" : "formula", dir: "ltr" }, raw);
  if (displayMode) element.tabIndex = 0;
  import("../vendor/temml.js")
    .then(({ default: temml }) => temml.render(latex, element, { displayMode, throwOnError: true, maxSize: [20, 200] }))
    .catch(() => element.replaceChildren(raw));
  return element;
}
