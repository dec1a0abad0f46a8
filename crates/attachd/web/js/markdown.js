// Markdown to DOM nodes, from marked's tokens. HTML in it stays text, and no image in it is loaded.

import { codeBlock } from "./code-block.js";
import { directionOf, el, newTab } from "./dom.js";
import { MARK, citationLinks, claimMark, claimWarning, markCitations } from "./evidence.js";
import { formula } from "./formulas.js";
import { decode, hasOwnBackslashes, lex, signsOfContent } from "./lexer.js";

/** @import { MarkedToken, Token, Tokens } from "../vendor/marked.esm.js" */
/** @import { Bracket, Claim, Sources } from "./evidence.js" */
/** @import { Citation, SentFile } from "./types.js" */
/** @typedef {Sources & { files: () => SentFile[] }} Context `files` are what the text may link to. */
/** @typedef {HTMLElement | string} Piece */

/** Draws one block. Tokens have no places, so it follows them through the source to find where the claims are. */
class Drawing {
  /** @type {Map<Claim, HTMLElement | undefined>} Each moves on to the last of its claim's pieces. */
  #warnings = new Map();
  #isInLink = false;
  #source;
  #at;
  #brackets;
  #claims;
  #context;

  /**
   * @param {string} source Up to the block's end. @param {number} start
   * @param {Bracket[]} brackets @param {Claim[]} claims @param {Context} context
   */
  constructor(source, start, brackets, claims, context) {
    this.#source = source;
    this.#at = start;
    this.#brackets = brackets;
    this.#claims = claims.filter((claim) => claim.end > start && claim.start < source.length);
    this.#context = context;
  }

  /** @param {Token} token @returns {ChildNode} */
  block(token) {
    const isTyped = token.type === "html" || token.type === "def";
    const pieces = isTyped ? this.#text(token.raw.trim()) : this.#pieces(token);
    const [first] = pieces;
    if (!first) return new Text();
    const block = isTyped || typeof first === "string" ? el("p", { className: "verbatim" }, ...pieces) : first;
    block.dir ||= directionOf(token.raw);
    return block;
  }

  /** Goes past these words in the source, and gives where they begin, or -1. @param {string} words */
  #pass(words) {
    const start = this.#source.indexOf(words, this.#at);
    if (start >= 0) this.#at = start + words.length;
    return start;
  }

  /** @param {Token[]} tokens @returns {Piece[]} */
  #nodes(tokens) {
    const keepsBackslashes = hasOwnBackslashes(tokens);
    return tokens.flatMap((token, index) => {
      const signs = signsOfContent(token, tokens[index - 1]?.raw ?? "", tokens[index + 1]?.raw ?? "");
      if (signs && "tokens" in token) return [signs, ...this.#nodes(token.tokens ?? []), signs];
      return token.type === "escape" ? this.#text(keepsBackslashes ? token.raw : token.text) : this.#pieces(token);
    });
  }

  /** Text, with its claims and citations. The source may have more between its lines, and before a bar. @param {string} text */
  #text(text, read = (/** @type {string} */ words) => words) {
    return text.split(/([\n|])/).flatMap((line) => {
      const start = this.#pass(line);
      /** @type {Piece[]} */
      const pieces = [];
      let done = 0;
      for (const claim of start < 0 ? [] : this.#claims) {
        const [from, to] = [Math.max(claim.start - start, 0), Math.min(claim.end - start, line.length)];
        if (from >= to) continue;
        pieces.push(...this.#cited(read(line.slice(done, from))), this.#claim(claim, read(line.slice(from, to))));
        done = to;
      }
      return [...pieces, ...this.#cited(read(line.slice(done)))];
    });
  }

  /** @param {Claim} claim @param {string} words */
  #claim(claim, words) {
    const mark = claimMark(claim, words, this.#isInLink ? undefined : this.#context.open);
    const warning = this.#warnings.get(claim) ?? claimWarning(claim);
    this.#warnings.set(claim, warning);
    mark.append(warning ?? "");
    return mark;
  }

  /** Text, with its marks as citations. @param {string} text @returns {Piece[]} */
  #cited(text) {
    return text.split(MARK).flatMap((piece, index) => {
      const bracket = index % 2 === 1 && this.#brackets[Number(piece)];
      return bracket ? citationLinks(bracket, this.#context) : /** @type {Piece[]} */ ([piece]);
    });
  }

  /** Text in which nothing is marked. @param {string} text */
  #literal(text) {
    for (const line of text.split(/[\n|]/)) this.#pass(line.trim());
    return this.#unmarked(text);
  }

  /** With its citations as they were written. @param {string} text */
  #unmarked(text) {
    return text.replace(new RegExp(MARK, "g"), (mark, index) => this.#brackets[index]?.raw ?? mark);
  }

  /** @param {Token} given @returns {Piece[]} */
  #pieces(given) {
    if (given.type === "formula") {
      return [formula(this.#literal(given.raw), this.#unmarked(given.latex), given.isDisplayed)];
    }
    const token = /** @type {MarkedToken} */ (given);
    switch (token.type) {
      case "space":
        return [];
      case "text":
        return token.tokens ? [el("span", {}, ...this.#nodes(token.tokens))] : this.#text(token.text, decode);
      case "paragraph":
        return [el("p", {}, ...this.#nodes(token.tokens))];
      case "heading":
        return [el(token.depth === 1 ? "h2" : token.depth === 2 ? "h3" : "h4", {}, ...this.#nodes(token.tokens))];
      case "strong":
      case "em":
      case "del":
      case "blockquote":
        return [el(token.type, {}, ...this.#nodes(token.tokens))];
      case "br":
      case "hr":
        return [el(token.type)];
      case "codespan":
        return [el("code", { dir: "ltr" }, this.#literal(token.text))];
      case "code":
        return [codeBlock(this.#literal(token.text), token.lang || "text")];
      case "list":
        return [this.#list(token)];
      case "checkbox":
        return [token.checked ? "☑ " : "☐ "];
      case "table":
        return [this.#table(token)];
      case "link":
      case "image":
        return this.#link(token);
      default:
        // A table's cell has no other way to break a line.
        return /^<br\s*\/?>$/i.test(token.raw) ? [el("br")] : this.#text(token.raw);
    }
  }

  /** Each item keeps its own number. @param {Tokens.List} list */
  #list({ ordered, items }) {
    const signs = items.map(({ raw }) => /\d+[.)]|\S/.exec(raw)?.[0] ?? "");
    const rows = items.map(({ raw, tokens }, index) => {
      this.#pass(signs[index]);
      const row = el("li", { dir: directionOf(raw) }, ...this.#nodes(tokens));
      if (ordered) row.value = parseInt(signs[index]);
      if (ordered || signs[index] === "+") row.style.listStyleType = `"${signs[index]} "`;
      return row;
    });
    const list = el(ordered ? "ol" : "ul", {}, ...rows);
    list.style.setProperty("--sign", `${Math.max(...signs.map((sign) => sign.length))}ch`);
    return list;
  }

  /** One that leads to no web page and no file stays as typed. @param {Tokens.Link | Tokens.Image} token */
  #link({ type, raw, href, title, text, tokens }) {
    // Models link to what their code made, as `chart.png` or `sandbox:/work/chart.png`.
    const name = href.split(/[/:]/).at(-1);
    const file = this.#context.files().findLast((file) => file.name === name || encodeURIComponent(file.name) === name);
    const target = /^(https?:\/\/|mailto:)/i.test(href)
      ? { ...newTab(href), title: [title, href].filter(Boolean).join("\n") }
      : file && { href: file.url, download: file.name };
    if (!target) return this.#text(raw);
    const start = this.#at;
    this.#isInLink = true;
    const label = type === "image" ? [`Image: ${text || href}`] : this.#nodes(tokens);
    this.#isInLink = false;
    this.#at = start;
    this.#pass(raw);
    const link = el("a", target, ...label);
    // As in "grew[1]", where the brackets keep the number apart.
    return raw === `[${text}]` ? ["[", link, "]"] : [link];
  }

  /** @param {Tokens.Table} table */
  #table({ header, rows }) {
    /** @param {Tokens.TableCell} cell */
    const cellOf = ({ header, align, text, tokens }) =>
      el(header ? "th" : "td", { className: align ?? "", dir: directionOf(text) }, ...this.#nodes(tokens));
    /** @param {Tokens.TableCell[]} cells */
    const row = (cells) => el("tr", {}, ...cells.map(cellOf));
    return el(
      "div",
      { className: "table", tabIndex: 0 },
      el("table", {}, el("thead", {}, row(header)), el("tbody", {}, ...rows.map(row))),
    );
  }
}

/** Text that may grow. Blocks that have not changed keep their nodes, and so the user's selection. */
export class Markdown {
  element = el("div", { className: "markdown" });
  /** @type {{ raw: string, node: ChildNode }[]} */
  #blocks = [];
  /** What a block's look depends on besides its own text. */
  #inputs = "";
  #context;

  /** @param {Context} context */
  constructor(context) {
    this.#context = context;
  }

  /** @param {string} text @param {Citation[]} citations @param {Claim[]} checked */
  set(text, citations, checked) {
    try {
      const { marked: source, brackets, claims } = markCitations(text, citations, checked);
      const tokens = lex(source);
      const inputs = JSON.stringify([tokens.links, citations, claims]);
      if (inputs !== this.#inputs) this.#blocks = [];
      this.#inputs = inputs;
      let same = 0;
      while (same < tokens.length && tokens[same].raw === this.#blocks[same]?.raw) same++;
      if (same === 0) this.element.replaceChildren();
      for (const { node } of this.#blocks.splice(same)) node.remove();
      let end = 0;
      for (const [index, token] of tokens.entries()) {
        const start = end;
        end = endOf(token.raw, source, start);
        if (index < same) continue;
        const node = new Drawing(source.slice(0, end), start, brackets, claims, this.#context).block(token);
        this.#blocks.push({ raw: token.raw, node: this.element.appendChild(node) });
      }
    } catch {
      // Nesting can be deeper than the stack.
      this.#blocks = [];
      this.element.replaceChildren(el("p", { className: "verbatim" }, text));
    }
  }
}

/** Where a block ends in its source. The lexer may have changed the ends of its lines. @param {string} raw @param {string} source @param {number} start */
function endOf(raw, source, start) {
  if (source.startsWith(raw, start)) return start + raw.length;
  return raw.split("\n").reduce((at, line) => Math.max(source.indexOf(line, at), at) + line.length, start);
}
