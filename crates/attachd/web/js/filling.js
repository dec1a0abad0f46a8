// The files that this tab is uploading into one collection. They go on while the user is on another view.

import * as api from "./api.js";
import { connection, sleep } from "./connection.js";
import { isReadable } from "./file-checks.js";
import { Refusal, hasStatus } from "./http.js";
import { describe } from "./problem.js";
import { nextSlot } from "./slots.js";

/** @import { Located } from "./folders.js" */

const AT_ONCE = 2;
const MOST_ATTEMPTS = 4;
const PAUSE_MS = 2000;
const BUSY = [429, 503];
const GONE = [403, 404];

/** Fires `change`, and `added` when the server has another file. */
export class Filling extends EventTarget {
  /** How many have arrived since it was last idle. */
  done = 0;
  /** @type {Located[]} */
  waiting = [];
  /** @type {Map<Located, number>} The fraction sent of each. */
  sending = new Map();
  /** @type {Map<Located, string>} Why each did not arrive. */
  refused = new Map();
  #work = new AbortController();
  #id;

  /** @param {string} id The collection's. */
  constructor(id) {
    super();
    this.#id = id;
    // The browser would lose the files that are still to go.
    addEventListener("beforeunload", (event) => this.left && event.preventDefault());
  }

  get left() {
    return this.waiting.length + this.sending.size;
  }

  /** @param {Located[]} files */
  add(files) {
    if (!this.left) this.done = 0;
    this.waiting = this.waiting.concat(files);
    this.#goOn();
  }

  retry() {
    const files = [...this.refused.keys()];
    this.refused.clear();
    this.add(files);
  }

  dismiss() {
    this.refused.clear();
    this.#goOn();
  }

  /** Forgets the files that are still to go. */
  stop() {
    this.#work.abort();
    this.#work = new AbortController();
    this.waiting = [];
    this.#goOn();
  }

  #goOn() {
    for (const located of this.waiting.splice(0, AT_ONCE - this.sending.size)) void this.#send(located);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Located} located */
  async #send(located) {
    const { signal } = this.#work;
    this.sending.set(located, 0);
    try {
      if (!(await isReadable(located.file))) throw new Error("This file has changed or moved.");
      await this.#persist(located, signal);
      this.done++;
      this.dispatchEvent(new Event("added"));
    } catch (error) {
      if (!signal.aborted) this.#refuse(located, error);
    }
    this.sending.delete(located);
    this.#goOn();
  }

  /** @param {Located} located @param {unknown} error */
  #refuse(located, error) {
    const isFull = error instanceof Refusal && error.code === "QuotaExceeded";
    // The files after it would be refused too.
    const others = isFull || hasStatus(error, ...GONE) ? this.waiting.splice(0) : [];
    const reason = isFull ? "Your storage quota is full." : describe(error);
    for (const file of [located, ...others]) this.refused.set(file, reason);
  }

  /** The same bytes at the same path are stored once, so it is safe to repeat. @param {Located} located @param {AbortSignal} signal */
  async #persist(located, signal) {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#post(located, signal);
      } catch (error) {
        const mayPass = hasStatus(error, ...BUSY) || connection.isLost;
        if (!mayPass || signal.aborted || attempt === MOST_ATTEMPTS) throw error;
        await sleep(attempt * PAUSE_MS);
        await connection.ready();
      }
    }
  }

  /** @param {Located} located @param {AbortSignal} signal */
  async #post(located, signal) {
    const release = await nextSlot("upload", signal);
    /** @param {number} fraction */
    const onProgress = (fraction) => {
      this.sending.set(located, fraction);
      this.dispatchEvent(new Event("change"));
    };
    await api.addToCollection(this.#id, located, onProgress, signal).finally(release);
  }
}
