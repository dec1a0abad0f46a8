// The words of a block or a cell, in their styles.

import { el } from "./dom.js";

/** @import { Span, Words } from "./page-blocks.js" */

/** @type {Record<string, "strong" | "em" | "code" | "del" | undefined>} */
const TAGS = { bold: "strong", italic: "em", code: "code", struck: "del" };
/** These are told in words as well as colour. @type {Record<string, string | undefined>} */
const LABELS = { hidden: "hidden in the file", doubtful: "OCR is unsure" };

/** @param {Node | string} words @param {string} style */
function styled(words, style) {
  const [tag, label] = [TAGS[style], LABELS[style]];
  if (tag) return el(tag, {}, words);
  return el("span", { className: `${style}-text` }, words, label && el("small", {}, ` (${label})`));
}

/** A file's link is shown, and never followed. @param {string} text @param {Partial<Span>} span */
function drawSpan(text, { styles = [], link }) {
  const words = styles.reduce(styled, /** @type {Node | string} */ (text));
  return link ? el("span", { className: "linked-text", title: link }, words) : words;
}

/** The nodes of each of its lines. @param {Words} words */
export function linesOf({ text, spans = [] }) {
  const characters = spans.length ? [...text] : [text];
  /** @type {(Node | string)[][]} */
  const lines = [[]];
  /** @param {string[]} piece @param {Partial<Span>} span */
  function add(piece, span) {
    for (const [index, words] of piece.join("").split("\n").entries()) {
      if (index) lines.push([]);
      if (words) lines.at(-1)?.push(drawSpan(words, span));
    }
  }
  let at = 0;
  for (const span of spans) {
    add(characters.slice(at, span.start), {});
    add(characters.slice(span.start, span.end), span);
    at = span.end;
  }
  add(characters.slice(at), {});
  return lines;
}

/** @param {(Node | string)[][]} lines */
export const joinLines = (lines) => lines.flatMap((line, index) => (index ? ["\n", ...line] : line));

/** @param {(Node | string)[]} nodes */
export const marked = (nodes) => [el("mark", {}, ...nodes)];
