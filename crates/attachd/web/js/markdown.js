// Markdown to DOM nodes, from marked's tokens. HTML in it stays text, and no image in it is loaded.

import { Marked } from "../vendor/marked.esm.js";
import { citationLink, readCitations } from "./citations.js";
import { codeBlock } from "./code-block.js";
import { el, newTab } from "./dom.js";

/** @import { MarkedToken, Token, Tokens } from "../vendor/marked.esm.js" */
/** @import { SentFile } from "./types.js" */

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
  #marked;
  #files;

  /** @param {SentFile[]} files What the text may cite or link to. */
  constructor(files) {
    this.#files = files;
    this.#marked = new Marked({
      breaks: true,
      extensions: [
        {
          name: "citations",
          level: "inline",
          start: (text) => /[(【]/.exec(text)?.index,
          tokenizer(text) {
            const found = !this.lexer.state.inLink && readCitations(text, files);
            return found ? { type: "citations", ...found } : undefined;
          },
        },
      ],
    });
  }

  /** @param {string} text */
  set(text) {
    try {
      const tokens = this.#marked.lexer(text);
      let same = 0;
      while (same < tokens.length && tokens[same].raw === this.#blocks[same]?.raw) same++;
      if (same === 0) this.element.replaceChildren();
      for (const { node } of this.#blocks.splice(same)) node.remove();
      for (const token of tokens.slice(same)) {
        const made = token.type === "html" ? el("p", { className: "verbatim" }, token.raw.trim()) : this.#node(token);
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

  /** @param {Token[]} tokens */
  #nodes(tokens) {
    return tokens.map((token) => this.#node(token));
  }

  /** @param {Token} given @returns {HTMLElement | string} */
  #node(given) {
    if (given.type === "citations") return el("span", {}, ...given.citations.map(citationLink));
    const token = /** @type {MarkedToken} */ (given);
    switch (token.type) {
      case "space":
      case "def":
        return "";
      case "text":
        return token.tokens ? el("span", {}, ...this.#nodes(token.tokens)) : decode(token.text);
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
        return el("code", {}, token.text);
      case "code":
        return codeBlock(token.text, token.lang?.split(/\s/)[0] || "text");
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
        return /^<br\s*\/?>$/i.test(token.raw) ? el("br") : token.raw;
    }
  }

  /** @param {string} href @param {(HTMLElement | string)[]} label */
  #link(href, label) {
    if (/^(https?:\/\/|mailto:)/i.test(href)) return el("a", { ...newTab(href), title: href }, ...label);
    // Models link to what their code made, as `chart.png` or `sandbox:/work/chart.png`.
    const name = href.split(/[/:]/).at(-1);
    const file = this.#files.findLast((file) => file.name === name || encodeURIComponent(file.name) === name);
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
      { className: "table" },
      el("table", {}, el("thead", {}, row(header)), el("tbody", {}, ...rows.map(row))),
    );
  }
}
