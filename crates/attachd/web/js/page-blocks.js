// The server's blocks, and the places among them.

/** @import { Box, Spot } from "./types.js" */

/**
 * @typedef {{ start: number, end: number, styles?: string[], link?: string }} Span Its ends count in code points.
 * @typedef {{ text: string, spans?: Span[] }} Words
 * @typedef {Words & { column: number, column_span?: number, header?: boolean, continues?: boolean, address?: string }} Cell
 */

/**
 * Each row of a table is a block of its own.
 * @typedef {object} Block
 * @property {string} kind
 * @property {number} line Its first, from the top of the page.
 * @property {string} text
 * @property {Span[]} [spans]
 * @property {number} [level]
 * @property {boolean} [bulleted]
 * @property {number} [quotes]
 * @property {number} [confidence] Only what OCR read has this.
 * @property {Box} [box]
 * @property {boolean} [continues] It is a further row of its table.
 * @property {Cell[]} [cells]
 */

const CELLS = /(?:^|[! ])\$?([A-Z]{1,3})\$?\d+(?::\$?([A-Z]{1,3})\$?\d+)?$/;

/** Whether a file of this type is read as it is, so that a `#` or a `*` in it is its own. @param {string} mimeType */
export const isPlain = (mimeType) => /^text\/(?!markdown|csv|tab-|html|rtf|calendar|(x-)?vcard)/.test(mimeType);

/** @param {Block[]} blocks @param {Spot} spot */
export const blockAt = (blocks, { line = 0 }) => blocks.findLast((block) => block.line <= line);

/** Which of a block's lines a spot means, from 0. @param {Block} block @param {Spot} spot */
export function lineWithin({ kind, line: first, text }, { line = first }) {
  const fence = Number(kind === "code");
  return Math.max(0, Math.min(line - first - fence, text.trimEnd().split("\n").length - 1));
}

/** A number that sorts as a column's letters do. @param {string} address */
const columnOf = (address) => parseInt(address.replace(/\d+$/, ""), 36);

/** The cells of a row that a spot means: by their address, or else by its words. @param {Cell[]} cells @param {Spot} spot */
export function cellsAt(cells, { place = "", words = "" }) {
  const [, first, last = first] = CELLS.exec(place) ?? [];
  /** @param {Cell} cell */
  const isInRange = ({ address = "" }) => columnOf(first) <= columnOf(address) && columnOf(address) <= columnOf(last);
  /** @param {Cell} cell */
  const hasWords = ({ text }) => Boolean(words) && text.toLowerCase().includes(words.toLowerCase());
  const meant = cells.filter(first ? isInRange : hasWords);
  return meant.length ? meant : cells;
}

/** Gathers rows into their tables, and items into their lists. @param {Block[]} blocks */
export function grouped(blocks) {
  /** @type {Block[][]} */
  const groups = [];
  for (const block of blocks) {
    const last = groups.at(-1);
    const goesOn = block.kind === last?.[0].kind && (block.continues || block.kind === "list_item");
    if (goesOn) last.push(block);
    else groups.push([block]);
  }
  return groups;
}
