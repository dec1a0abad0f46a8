// Markdown to DOM nodes, from marked's tokens. HTML in it stays text, and no image in it is loaded.

import { Marked } from "../vendor/marked.esm.js";
import { MARK, citationLinks, markCitations } from "./citations.js";
import { codeBlock } from "./code-block.js";
import { el, newTab } from "./dom.js";
import { FORMULAS, formula } from "./formulas.js";

/** @import { MarkedToken, Token, Tokens } from "../vendor/marked.esm.js" */
/** @import { Bracket } from "./citations.js" */
/** @import { Citation, Place, SentFile } from "./types.js" */

const marked = new Marked({ breaks: true, extensions: FORMULAS });

/**
 * The signs round a token that Markdown takes for a style, if they are part of a figure: `10~20%`, `2*3*4`.
 * @param {Token} token @param {Token | undefined} before
 */
function signsOfFigure({ type, raw }, before) {
  if (type === "del") return raw.startsWith("~~") ? "" : "~";
  if (type !== "em" && type !== "strong") return "";
  const isProduct = /[A-Za-z\d)%]$/.test(before?.raw ?? "") && /^\*+[A-Za-z\d(]/.test(raw);
  return isProduct ? raw.slice(0, type === "em" ? 1 : 2) : "";
}

/** The lexer leaves entities as written. Only the entity itself reaches the parser. @param {string} text */
const decode = (text) =>
  text.replace(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );

/** Text that may grow. Blocks that have not changed keep their nodes, and so the user's selection. */
export class Markdown {
  element = el("div", { className: "markdown" });
  /** @type {{ raw: string, node: ChildNode }[]} */
  #blocks = [];
  /** @type {Bracket[]} */
  #brackets = [];
  /** What a block's look depends on besides its own text. */
  #context = "";
  #files;
  #open;

  /** @param {() => SentFile[]} files What the text may link to. @param {(place: Place) => void} open */
  constructor(files, open) {
    this.#files = files;
    this.#open = open;
  }

  /** @param {string} text @param {Citation[]} citations */
  set(text, citations) {
    try {
      const { marked: source, brackets } = markCitations(text, citations);
      const tokens = marked.lexer(source);
      const context = JSON.stringify([tokens.links, brackets]);
      if (context !== this.#context) this.#blocks = [];
      this.#context = context;
      this.#brackets = brackets;
      let same = 0;
      while (same < tokens.length && tokens[same].raw === this.#blocks[same]?.raw) same++;
      if (same === 0) this.element.replaceChildren();
      for (const { node } of this.#blocks.splice(same)) node.remove();
      for (const token of tokens.slice(same)) {
        const made =
          token.type === "html"
            ? el("p", { className: "verbatim" }, ...this.#cited(token.raw.trim()))
            : this.#node(token);
        if (typeof made !== "string") made.dir ||= "auto";
        this.#blocks.push({
          raw: token.raw,
          node: this.element.appendChild(typeof made === "string" ? new Text(made) : made),
        });
      }
    } catch {
      // Nesting can be deeper than the stack.
      this.#blocks = [];
      this.element.replaceChildren(el("p", { className: "verbatim" }, text));
    }
  }

  /** @param {Token[]} tokens @returns {(HTMLElement | string)[]} */
  #nodes(tokens) {
    return tokens.flatMap((token, index) => {
      const signs = signsOfFigure(token, tokens[index - 1]);
      if (signs && "tokens" in token) return [signs, ...this.#nodes(token.tokens ?? []), signs];
      return token.type === "text" && !token.tokens ? this.#cited(decode(token.text)) : this.#node(token);
    });
  }

  /** Text, with its marks as citations. @param {string} text @returns {(HTMLElement | string)[]} */
  #cited(text) {
    return text.split(MARK).flatMap((piece, index) => {
      const bracket = index % 2 === 1 && this.#brackets[Number(piece)];
      return bracket ? citationLinks(bracket, this.#open) : /** @type {(HTMLElement | string)[]} */ ([piece]);
    });
  }

  /** Text, with its marks as they were written. @param {string} text */
  #literal(text) {
    return text.replace(new RegExp(MARK, "g"), (mark, index) => this.#brackets[index]?.raw ?? mark);
  }

  /** @param {Token} given @returns {HTMLElement | string} */
  #node(given) {
    if (given.type === "formula") {
      return formula(this.#literal(given.raw), this.#literal(given.latex), given.isDisplayed);
    }
    const token = /** @type {MarkedToken} */ (given);
    switch (token.type) {
      case "space":
      case "def":
        return "";
      case "text":
        return el("span", {}, ...this.#nodes(token.tokens ?? [token]));
      case "escape":
        return token.text;
      case "paragraph":
        return el("p", {}, ...this.#nodes(token.tokens));
      case "heading":
        return el(token.depth === 1 ? "h2" : token.depth === 2 ? "h3" : "h4", {}, ...this.#nodes(token.tokens));
      case "strong":
      case "em":
      case "del":
      case "blockquote":
        return el(token.type, {}, ...this.#nodes(token.tokens));
      case "br":
      case "hr":
        return el(token.type);
      case "codespan":
        return el("code", { dir: "ltr" }, this.#literal(token.text));
      case "code":
        return codeBlock(this.#literal(token.text), token.lang?.split(/\s/)[0] || "text");
      case "list":
        return el(
          token.ordered ? "ol" : "ul",
          token.ordered ? { start: Number(token.start) } : {},
          ...this.#nodes(token.items),
        );
      case "list_item":
        return el("li", {}, ...this.#nodes(token.tokens));
      case "checkbox":
        return token.checked ? "☑ " : "☐ ";
      case "table":
        return this.#table(token);
      case "link":
        return this.#link(token.href, this.#nodes(token.tokens));
      case "image":
        return this.#link(token.href, [`Image: ${token.text || token.href}`]);
      default:
        // A table's cell has no other way to break a line.
        return /^<br\s*\/?>$/i.test(token.raw) ? el("br") : this.#literal(token.raw);
    }
  }

  /** @param {string} href @param {(HTMLElement | string)[]} label */
  #link(href, label) {
    if (/^(https?:\/\/|mailto:)/i.test(href)) return el("a", { ...newTab(href), title: href }, ...label);
    // Models link to what their code made, as `chart.png` or `sandbox:/work/chart.png`.
    const name = href.split(/[/:]/).at(-1);
    const file = this.#files().findLast((file) => file.name === name || encodeURIComponent(file.name) === name);
    return file ? el("a", { href: file.url, download: file.name }, ...label) : el("span", {}, ...label);
  }

  /** @param {Tokens.Table} table */
  #table({ header, rows }) {
    /** @param {Tokens.TableCell[]} cells */
    const row = (cells) =>
      el(
        "tr",
        {},
        ...cells.map((cell) =>
          el(cell.header ? "th" : "td", { className: cell.align ?? "" }, ...this.#nodes(cell.tokens)),
        ),
      );
    return el(
      "div",
      { className: "table", tabIndex: 0 },
      el("table", {}, el("thead", {}, row(header)), el("tbody", {}, ...rows.map(row))),
    );
  }
}
