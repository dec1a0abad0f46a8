// The lines of one page that have been loaded. A long page comes a stretch at a time, from wherever it is opened.

import * as api from "./api.js";
import {
  LINES_ABOVE_RULE,
  LINES_OF_MEMBERS_NAME,
  blocksOf,
  isPlain,
  missingRule,
  plainBlocksOf,
} from "./page-blocks.js";

/** @import { RawLine } from "./page-blocks.js" */
/** @typedef {{ blob: string, page: number, mimeType: string, isMember: boolean }} PageOfFile */

/** So many lines above a place are loaded with it. */
const CONTEXT_LINES = 20;
const EARLIER_LINES = 200;
/** A table's header is looked for among this many batches of a search's hits. */
const MOST_SEARCHES = 10;

export class PageLines {
  /** @type {number | undefined} Where the page goes on. */
  next;
  /** @type {Set<number>} */
  pictures = new Set();
  /** @type {RawLine[]} */
  #lines = [];
  /** @type {RawLine[]} The head of the table that the lines begin within. */
  #head = [];
  #blob;
  #page;
  #isPlain;
  #skipped;

  /** @param {PageOfFile} page */
  constructor({ blob, page, mimeType, isMember }) {
    this.#isPlain = isPlain(mimeType);
    this.#skipped = isMember ? LINES_OF_MEMBERS_NAME : 0;
    this.#blob = blob;
    this.#page = page;
  }

  get first() {
    return this.#lines[0]?.number ?? 1;
  }

  get blocks() {
    const lines = [...this.#head, ...this.#lines].filter(({ number }) => number > this.#skipped);
    return this.#isPlain ? plainBlocksOf(lines) : blocksOf(lines);
  }

  /** Loads a stretch that has this line. @param {number} line */
  async loadAround(line) {
    for (const start of [line > EARLIER_LINES / 2 ? line - CONTEXT_LINES : 1, line]) {
      ({ lines: this.#lines, next: this.next } = await this.#stretch(start));
      if (!this.next || this.next > line) break;
    }
    this.#head = await this.#findHead();
  }

  async loadLater() {
    if (!this.next) return;
    const { lines, next } = await this.#stretch(this.next);
    [this.#lines, this.next] = [[...this.#lines, ...lines], next];
  }

  async loadEarlier() {
    const earlier = [];
    /** @type {number | undefined} */
    let start = Math.max(1, this.first - EARLIER_LINES);
    while (start && start < this.first) {
      const { lines, next } = await this.#stretch(start);
      earlier.push(...lines.filter(({ number }) => number < this.first));
      start = next;
    }
    this.#lines = [...earlier, ...this.#lines];
    this.#head = await this.#findHead();
  }

  /** @param {number} start @returns {Promise<{ lines: RawLine[], next?: number }>} */
  async #stretch(start, isShown = true) {
    const { text, pictures, nextLine } = await api.pageText(this.#blob, this.#page, start);
    for (const picture of isShown ? pictures : []) this.pictures.add(picture);
    const lines = text.replace(/\n?\f?$/, "").split(/\r?\n/);
    return { lines: lines.map((text, index) => ({ number: start + index, text })), next: nextLine ?? undefined };
  }

  /** The header may be any distance above. A search finds the last rule before these lines without loading the rest. */
  async #findHead() {
    const rule = this.first > 1 && !this.#isPlain && missingRule(this.#lines);
    if (!rule) return [];
    let line = 0;
    for (let [from, searches] = [1, 0]; searches < MOST_SEARCHES; searches++) {
      const { total, found } = await api.findInFile(this.#blob, rule, from);
      const above = found.filter((it) => it.page < this.#page || (it.page === this.#page && it.line <= this.first));
      line = above.findLast(({ page }) => page === this.#page)?.line ?? line;
      from += found.length;
      if (above.length === found.length && from <= total) continue;
      if (!line) break;
      const { lines } = await this.#stretch(Math.max(1, line - LINES_ABOVE_RULE), false);
      return lines.filter(({ number }) => number <= line && number < this.first);
    }
    return [];
  }
}
