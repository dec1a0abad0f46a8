// LaTeX in a reply, as MathML.

import { el } from "./dom.js";

/** @import { TokenizerExtension } from "../vendor/marked.esm.js" */

const IN_BRACKETS = /^(?:\\\[([^]*?[\s\\^_=][^]*?)\\\]|\\\(([^]+?)\\\))/;
const IN_TWO_DOLLARS = /^\$\$((?:\\[^]|[^\\$])+)\$\$(?!\$)/;
/** The signs touch the formula, and no word follows. That rules out "$5 or $6" and "$5-$6". */
const IN_DOLLARS = /^\$(?!\s)((?:\\.|[^\\$\n])+)(?<!\s)\$(?![\w$])/;

/** @param {string} text */
function isUnbalanced(text) {
  let depth = 0;
  for (const [sign] of text.matchAll(/[()[\]{}]/g)) if ((depth += "([{".includes(sign) ? 1 : -1) < 0) return true;
  return depth !== 0;
}

/** Signs that what stands between dollar signs is no formula. @type {Record<string, (text: string) => boolean>} */
const DOUBTS = {
  isUnbalanced,
  hasWordsInARow: (text) => /[\p{L}\d]\s+\p{L}{2}|\p{L}{2}[,.;:]?\s+[\p{L}\d]|^\s+\p{Ll}{2,}\s+$/u.test(text),
  hasAnotherScript: (text) => /(?![\p{sc=Latin}\p{sc=Greek}\p{sc=Common}])\p{L}/u.test(text),
  endsInAnOperator: (text) => /(?<![\^_])[-–+/=:~]$|^[,.;:/]\D/.test(text),
  isARange: (text) => /^[\d.,]+[kKM]?[-–~][\d.,]+[kKM]?$/.test(text),
};

/** A command of LaTeX settles it. @param {string} text */
const isFormula = (text) => /\\[a-zA-Z]/.test(text) || !Object.values(DOUBTS).some((doubt) => doubt(text));

/** The formula that a text begins with. @param {string} text */
export function leadingFormula(text) {
  const match = IN_BRACKETS.exec(text) ?? IN_TWO_DOLLARS.exec(text) ?? IN_DOLLARS.exec(text);
  if (!match) return undefined;
  const [raw, latex] = [match[0], match[1] ?? match[2]];
  if (raw.startsWith("$") && !isFormula(latex)) return undefined;
  return { type: "formula", raw, latex, isDisplayed: /^(\$\$|\\\[)/.test(raw) };
}

/** @type {TokenizerExtension[]} */
export const FORMULAS = [
  {
    name: "formula",
    level: "block",
    tokenizer(text) {
      const found = leadingFormula(text);
      return found?.isDisplayed ? found : undefined;
    },
  },
  { name: "formula", level: "inline", start: (text) => /\$|\\[([]/.exec(text)?.index, tokenizer: leadingFormula },
];

/** To LaTeX a bare `%` begins a comment, and a bare `~` is a space. A model means the sign. @param {string} latex */
const withSigns = (latex) =>
  latex.replace(/\\[^]|%|(?<![\w}])~(?=\d)/g, (sign) => ({ "%": "\\%", "~": "{\\sim}" })[sign] ?? sign);

/** Shows the source until the library has loaded, and for good if it is not LaTeX. @param {string} raw @param {string} latex @param {boolean} displayMode */
export function formula(raw, latex, displayMode) {
  const element = el("span", { className: displayMode ? "formula displayed" : "formula", dir: "ltr" }, raw);
  if (displayMode) element.tabIndex = 0;
  import("../vendor/temml.js")
    .then(({ default: temml }) =>
      temml.render(withSigns(latex), element, { displayMode, throwOnError: true, maxSize: [20, 200] }),
    )
    .catch(() => element.replaceChildren(raw));
  return element;
}
