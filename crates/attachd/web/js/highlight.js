// Colours for code: its comments, strings, numbers and keywords. The text itself is never changed.

import { el } from "./dom.js";

const HASH = /#.*/;
const SLASHES = /\/\/.*|\/\*[^]*?\*\//;
const DASHES = /--.*/;
/** The languages that are coloured, by how they write a comment. */
const COMMENTS = /** @type {const} */ ([
  [/^(py(thon)?|r|ruby|(ba|z)?sh|shell|ya?ml|toml)$/, HASH],
  [/^([jt]sx?|(java|type)script|json|java|kotlin|swift|c|cpp|cs|csharp|go|rust|rs|php)$/, SLASHES],
  [/^(sql|lua)$/, DASHES],
]);
const STRING = /"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;
const NUMBER = /\b\d[\d_]*(?:\.\d+)?\b/;
const KEYWORDS = `and as async await break by case catch class const continue def elif else except export false finally
  fn for from func function group if impl import in is join lambda let match new none not null or order pub raise return
  select struct throw true try var where while with yield`.split(/\s+/);
const KINDS = ["comment", "string", "number", "keyword"];
const MOST_CHARACTERS = 50_000;

/** @param {string} code @param {string} language @returns {(HTMLElement | string)[]} */
export function highlighted(code, language) {
  const comment = COMMENTS.find(([names]) => names.test(language.toLowerCase()))?.[1];
  if (!comment || code.length > MOST_CHARACTERS) return [code];
  const sources = [comment.source, STRING.source, NUMBER.source, `(?<!\\.)\\b(?:${KEYWORDS.join("|")})\\b`];
  // A split gives the text between two matches, and then one place for each kind.
  return code.split(new RegExp(sources.map((source) => `(${source})`).join("|"), "i")).flatMap((text, index) => {
    const kind = KINDS[(index % (KINDS.length + 1)) - 1];
    return text ? [kind ? el("span", { className: kind }, text) : text] : [];
  });
}
