// The open collection: its name and counts, which it keeps current while its files are read.

import * as api from "./api.js";
import { isFinal } from "./http.js";
import { session } from "./session.js";

/** @import { CollectionFacts } from "./types.js" */

const POLL_MS = 1000;

/** Fires `change`. */
export class Collection extends EventTarget {
  /** @type {CollectionFacts | undefined} */
  facts;
  /** @type {unknown} The refusal that shows it to be deleted, or no longer shared. */
  refusal;
  #isClosed = false;
  #timer = 0;
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;

  /** @param {string} id */
  constructor(id) {
    super();
    this.id = id;
  }

  get isOwn() {
    return Boolean(this.facts && !this.facts.owner);
  }

  close() {
    this.#isClosed = true;
  }

  async refresh() {
    const turn = ++this.#turn;
    try {
      const facts = await api.collection(this.id);
      if (turn !== this.#turn) return;
      [this.facts, this.refusal] = [facts, undefined];
    } catch (error) {
      if (!isFinal(error)) throw error;
      [this.facts, this.refusal] = [undefined, error];
    } finally {
      if (this.facts?.counts.waiting) this.refreshSoon();
    }
    if (!this.#isClosed) this.dispatchEvent(new Event("change"));
  }

  /** However often this is called, the server is asked once a second. */
  refreshSoon() {
    if (this.#timer || this.#isClosed || session.ended.aborted) return;
    this.#timer = setTimeout(() => {
      this.#timer = 0;
      // An outage has its own banner.
      if (!this.#isClosed) this.refresh().catch(() => {});
    }, POLL_MS);
  }
}
