// A reply's Markdown as tokens. Where a sign may be either markup or content, it stays content.

import { Marked, Tokenizer } from "../vendor/marked.esm.js";
import { FORMULAS, leadingFormula } from "./formulas.js";

/** @import { Token } from "../vendor/marked.esm.js" */

/** @param {string} line @param {(rest: string) => string | undefined} whole What begins there and is not to be split. */
function splitRow(line, whole) {
  const cells = [""];
  for (let rest = line.trim().replace(/^\|/, ""); rest;) {
    const piece = whole(rest) ?? /^(?:\\.|[^|$`\\]+|[^])/.exec(rest)?.[0] ?? rest;
    if (piece === "|") cells.push("");
    else cells[cells.length - 1] += piece;
    rest = rest.slice(piece.length);
  }
  if (!cells.at(-1)) cells.pop();
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** A bar within a formula or code parts no cells. A row that is too long keeps them all. @param {string} line @param {number} columns */
function cellsOf(line, columns) {
  const plain = splitRow(line, () => undefined);
  const careful = splitRow(line, (rest) => leadingFormula(rest)?.raw ?? /^`[^`]+`/.exec(rest)?.[0]);
  const cells = plain.length > columns && careful.length >= columns ? careful : plain;
  return Array.from({ length: Math.max(columns, cells.length) }, (_, column) => cells[column] ?? "");
}

// A tokenizer gives `false` for marked's own reading, and `undefined` for none.
const marked = new Marked({
  breaks: true,
  extensions: FORMULAS,
  tokenizer: {
    // As in "> 5%".
    blockquote: (text) => (/^ *> ?[=\d$€£]/.test(text) ? undefined : false),
    def(text) {
      const found = Tokenizer.prototype.def.call(this, text);
      const isLink = found && /^https?:/i.test(found.href) && !found.tag.startsWith("^");
      return isLink && !this.lexer.tokens.links[found.tag] ? found : undefined;
    },
    table(text) {
      const table = Tokenizer.prototype.table.call(this, text);
      if (!table) return undefined;
      const lines = table.raw.trim().split("\n").slice(2);
      table.rows = lines.map((line) =>
        cellsOf(line, table.header.length).map((cell, column) => {
          return { text: cell, tokens: this.lexer.inline(cell), header: false, align: table.align[column] ?? null };
        }),
      );
      return table;
    },
  },
});

/** @param {string} text */
export const lex = (text) => marked.lexer(text);

/**
 * The signs round a token that Markdown takes for a style, if they are content: `10~20%`, `2*3*4`, `*.csv, *.txt`.
 * @param {Token} token @param {string} before @param {string} after
 */
export function signsOfContent({ type, raw }, before, after) {
  if (type === "del") return raw.startsWith("~~") ? "" : "~";
  if (type !== "em" && type !== "strong") return "";
  const signs = raw.slice(0, type === "em" ? 1 : 2);
  const within = raw.slice(signs.length, -signs.length);
  const isProduct = /[A-Za-z\d)%]$/.test(before) && /^[A-Za-z\d(]/.test(within);
  const isPattern = /^[,;)\]/\\]|[([/\\]$/.test(within) || /[/\\]$/.test(before);
  const isWildcard = type === "em" && (/^[._]/.test(within) || /^[A-Za-z\d]/.test(after));
  const isName = /^__\w+__$/.test(raw);
  return isProduct || isPattern || isWildcard || isName ? signs : "";
}

/** Where one backslash is plainly content, as in a path or a pattern, so are the rest. @param {Token[]} tokens */
export function hasOwnBackslashes(tokens) {
  const text = tokens.map(({ type, raw }) => (type === "text" || type === "escape" ? raw : " ")).join("");
  return /\\[\p{L}\d]|\b[A-Z]:\\/u.test(text);
}

/** The lexer leaves entities as written. Only the entity itself reaches the parser. @param {string} text */
export const decode = (text) =>
  text.replace(/&#?\w{1,32};/g, (entity) => {
    const sign = new DOMParser().parseFromString(entity, "text/html").body.textContent || " ";
    // The parser reads "&notes;" as "&not" and more.
    return [...sign].length === 1 ? sign : entity;
  });
