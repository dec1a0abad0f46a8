// What has been loaded of one page. A long page comes a stretch at a time, from wherever it is opened.

import * as api from "./api.js";

/** @import { Block } from "./page-blocks.js" */
/** @typedef {{ blob: string, page: number, isPlain: boolean, isMember: boolean }} PageOfFile */
/** @typedef {{ blocks: Block[], pictures: number[], next?: number }} Stretch */

/** So many lines above a place are loaded with it. */
const CONTEXT_LINES = 20;
/** A place this near the top is loaded from the top. */
const TOP_LINES = 100;
const EARLIER_LINES = 200;
/** A member's page begins with its name and an empty line. */
const LINES_OF_MEMBERS_NAME = 2;

export class PageLines {
  /** The first line that is loaded. The header of its table, or the start of its paragraph, may be above it. */
  first = 1;
  /** @type {number | undefined} Where the page goes on. */
  next;
  /** @type {Set<number>} */
  pictures = new Set();
  /** @type {Map<number, Block[]>} By their first line, since stretches overlap. */
  #blocks = new Map();

  /** @param {PageOfFile} source */
  constructor(source) {
    this.source = source;
  }

  get blocks() {
    return [...this.#blocks].sort(([a], [b]) => a - b).flatMap(([, blocks]) => blocks);
  }

  /** Loads a stretch that has this line. @param {number} line */
  async loadAround(line) {
    this.first = line > TOP_LINES ? line - CONTEXT_LINES : 1;
    let stretch = await this.#stretch(this.first);
    if (stretch.next && stretch.next <= line) stretch = await this.#stretch((this.first = line));
    this.#take(stretch);
    this.next = stretch.next;
  }

  async loadLater() {
    if (!this.next) return;
    const stretch = await this.#stretch(this.next);
    this.#take(stretch);
    this.next = stretch.next;
  }

  async loadEarlier() {
    const first = Math.max(1, this.first - EARLIER_LINES);
    const stretches = [];
    /** @type {number | undefined} */
    let start = first;
    while (start && start < this.first) {
      stretches.push(await this.#stretch(start));
      start = stretches.at(-1)?.next;
    }
    for (const stretch of stretches) this.#take(stretch, this.first);
    this.first = first;
  }

  /** @param {Stretch} stretch @param {number} end The first line that is not wanted. */
  #take({ blocks, pictures }, end = Infinity) {
    for (const [line, own] of Map.groupBy(blocks, (block) => block.line)) {
      if (line < end) this.#blocks.set(line, own);
    }
    for (const picture of pictures) this.pictures.add(picture);
  }

  /** @param {number} start @returns {Promise<Stretch>} */
  async #stretch(start) {
    const { blob, page, isPlain, isMember } = this.source;
    const { text, blocks, pictures, nextLine } = await api.pageText(blob, page, start);
    const next = nextLine ?? undefined;
    if (!isPlain) return { blocks: blocks.filter(({ kind }) => kind !== "member"), pictures, next };
    // Blocks would lose a log's empty lines, and take a comment for a heading.
    const lines = text.replace(/\n?\f?$/, "").split(/\r?\n/);
    const plain = lines.map((text, index) => ({ kind: "plain", line: start + index, text, continues: true }));
    return { blocks: plain.filter(({ line }) => !isMember || line > LINES_OF_MEMBERS_NAME), pictures, next };
  }
}
