// The open conversation: what has been loaded of the branch that the server says its owner is on.

import * as api from "./api.js";
import { follow } from "./follow.js";
import { session } from "./session.js";

/** @import { Message, MessageRecord, Person, Window } from "./types.js" */

const WINDOW = 40;

/** @param {Message} message */
const written = ({ content }) => content.parts.reduce((sum, part) => sum + 1 + (part.text?.length ?? 0), 0);

/** Fires `change`, and `moved` when it is first loaded or the user chooses a branch. */
export class Conversation extends EventTarget {
  /** @type {string | null} */
  title = null;
  /** @type {Person | undefined} */
  owner;
  isShared = false;
  isLoaded = false;
  hasOlder = false;
  /** @type {string[]} The loaded end of the branch, oldest first. */
  #keys = [];
  /** @type {Map<string, Message>} Also those of branches that were shown before, whose replies may still run. */
  #messages = new Map();
  /** @type {Map<string, string[]>} */
  #versions = new Map();
  /** @type {Set<string>} */
  #followed = new Set();
  /** @type {Promise<unknown>} Loads take turns, so that an older answer never replaces a newer. */
  #loading = Promise.resolve();
  #closing = new AbortController();

  /** @param {string} skey @param {string} [ownerDid] Of a conversation that is shared with the user. */
  constructor(skey, ownerDid) {
    super();
    this.skey = skey;
    this.isOwn = !ownerDid;
    this.base = api.baseOf(skey, ownerDid);
  }

  close() {
    this.#closing.abort();
  }

  /** Loads the end of the branch. */
  refresh() {
    return this.#inTurn(async () => {
      const isFirst = !this.isLoaded;
      await this.#loadEnd();
      this.#changed(isFirst);
    });
  }

  loadOlder() {
    return this.#inTurn(async () => {
      await this.#loadBefore();
      this.#changed();
    });
  }

  /** Moves to the newest branch through a message, and loads back to it. @param {string} rkey */
  choose(rkey) {
    return this.#inTurn(async () => {
      await api.chooseBranch(this.base, rkey);
      await this.#loadEnd();
      while (this.hasOlder && !this.#keys.includes(rkey)) await this.#loadBefore();
      this.#changed(true);
    });
  }

  /** With its replies, if it is a question. All that was shown is loaded again. @param {string} rkey */
  deleteMessage(rkey) {
    return this.#inTurn(async () => {
      await api.deleteMessage(this.base, rkey);
      const shown = this.#keys.length;
      await this.#loadEnd([]);
      while (this.hasOlder && this.#keys.length < shown) await this.#loadBefore();
      this.#changed();
    });
  }

  /** @returns {MessageRecord[]} */
  get branch() {
    return this.#keys.map((rkey) => ({ rkey, value: /** @type {Message} */ (this.#messages.get(rkey)) }));
  }

  /** The keys of the replies in view that are still being written. */
  get pending() {
    return this.branch.filter(({ value }) => value.status === "pending").map(({ rkey }) => rkey);
  }

  get lastModel() {
    return this.branch.findLast(({ value }) => value.model)?.value.model?.id;
  }

  /** A message and its other versions, oldest first. @param {string} rkey */
  versions(rkey) {
    return this.#versions.get(rkey) ?? [rkey];
  }

  /** Also the replies of other branches, which have no Stop of their own. */
  async stop() {
    const running = [...this.#messages].filter(([, { status }]) => status === "pending");
    await Promise.all(running.map(([rkey]) => api.cancel(this.base, rkey)));
  }

  /** @param {() => Promise<void>} load */
  #inTurn(load) {
    const loaded = this.#loading.then(load);
    this.#loading = loaded.catch(() => {});
    return loaded;
  }

  /** @param {string[]} known Those of these that lead to the window stay. */
  async #loadEnd(known = this.#keys) {
    const window = await api.messages(this.base, WINDOW);
    const leading = known.indexOf(window.messages[0]?.value.parent ?? "") + 1;
    if (!leading) this.hasOlder = window.hasOlder;
    this.#keys = [...known.slice(0, leading), ...this.#take(window)];
  }

  async #loadBefore() {
    const window = await api.messages(this.base, WINDOW, this.#keys[0]);
    this.hasOlder = window.hasOlder;
    this.#keys = [...this.#take(window), ...this.#keys];
  }

  /** Gives its keys. @param {Window} window */
  #take({ title, owner, isShared, messages }) {
    if (!session.isOnPds) this.isShared = Boolean(isShared);
    this.title = title;
    this.owner = owner;
    this.isLoaded = true;
    for (const { rkey, value, versions = [rkey] } of messages) {
      this.#put(rkey, value);
      this.#versions.set(rkey, versions);
    }
    return messages.map(({ rkey }) => rkey);
  }

  /** A record lags behind its stream, and a crash loses its last words. Neither takes words back. @param {string} rkey @param {Message} value */
  #put(rkey, value) {
    const known = this.#messages.get(rkey);
    if (known && known.status !== "pending" && value.status === "pending") return;
    const lags = known && ["pending", "error"].includes(value.status ?? "") && written(value) < written(known);
    const next = lags ? { ...value, content: known.content } : value;
    const isSame = next.status !== "pending" && JSON.stringify(next) === JSON.stringify(known);
    if (!isSame) this.#messages.set(rkey, next);
  }

  #changed(hasMoved = false) {
    if (this.#closing.signal.aborted) return;
    for (const rkey of this.pending) void this.#follow(rkey);
    this.dispatchEvent(new Event("change"));
    if (hasMoved) this.dispatchEvent(new Event("moved"));
  }

  /** @param {string} rkey */
  async #follow(rkey) {
    const record = this.#messages.get(rkey);
    if (!record || this.#followed.has(rkey)) return;
    this.#followed.add(rkey);
    for await (const value of follow(this, { rkey, value: record }, this.#closing.signal)) {
      this.#put(rkey, value);
      this.#changed();
    }
  }
}
