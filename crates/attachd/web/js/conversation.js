// The open conversation: the messages loaded so far, and which branch of them is shown.

import * as api from "./api.js";
import { follow } from "./follow.js";
import { session } from "./session.js";

/** @import { Message, MessageRecord, Person, Window } from "./types.js" */

const WINDOW = 40;

/** @param {Message} message */
const written = ({ content }) => content.parts.reduce((sum, part) => sum + 1 + (part.text?.length ?? 0), 0);

/** The server's order, except that a tenth reply follows the ninth. @param {string} a @param {string} b */
function byAge(a, b) {
  const [first, second] = [a, b].map((key) =>
    key.replace(/\d+$/, (n) => (key.includes(".r") ? n.padStart(9, "0") : n)),
  );
  return first < second ? -1 : Number(first > second);
}

/** Fires `change`, and `moved` when it is first loaded or the user chooses a branch. */
export class Conversation extends EventTarget {
  /** @type {string | null} */
  title = null;
  /** @type {Person | undefined} */
  owner;
  isShared = false;
  isLoaded = false;
  hasOlder = false;
  /** @type {Map<string, Message>} */
  #messages = new Map();
  /** @type {string[]} Oldest first. */
  #keys = [];
  /** The branch shown is the newest that goes through this message. Empty for the newest of all. */
  #chosen = "";
  /** @type {Set<string>} */
  #followed = new Set();
  /** @type {Promise<unknown>} The server is being told of the branch. */
  #choosing = Promise.resolve();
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

  /** Loads the newest messages. @param {string} [leaf] A message whose branch to show. */
  async refresh(leaf) {
    await this.#choosing;
    const window = await api.messages(this.base, WINDOW);
    const isFirst = !this.isLoaded;
    // More than a window of news would leave a gap.
    if (!window.messages.some(({ rkey }) => this.#messages.has(rkey))) {
      this.#messages.clear();
      this.hasOlder = window.hasOlder;
    }
    this.#dropDeleted(window);
    if (leaf && !window.messages.some(({ rkey }) => rkey === leaf)) {
      window.messages.push({ rkey: leaf, value: await api.message(this.base, leaf) });
    }
    this.#chosen = leaf ?? window.head ?? "";
    this.#take(window);
    while (this.#chosen && !this.#messages.has(this.#chosen) && this.hasOlder) await this.loadOlder();
    if (isFirst && !this.#closing.signal.aborted) this.dispatchEvent(new Event("moved"));
  }

  async loadOlder() {
    const window = await api.messages(this.base, WINDOW, this.#keys[0]);
    this.hasOlder = window.hasOlder;
    this.#take(window);
  }

  /** @returns {MessageRecord[]} */
  get branch() {
    const branch = [];
    let rkey = this.#leaf;
    for (const key of [...this.#keys].reverse()) {
      const value = this.#messages.get(key);
      if (key !== rkey || !value) continue;
      branch.push({ rkey, value });
      rkey = value.parent ?? "";
    }
    return branch.reverse();
  }

  /** The keys of the replies in view that are still being written. */
  get pending() {
    return this.branch.filter(({ value }) => value.status === "pending").map(({ rkey }) => rkey);
  }

  get lastModel() {
    return this.branch.findLast(({ value }) => value.model)?.value.model?.id;
  }

  /** What a new message follows. At the newest it is left to the server, which knows of other tabs' messages. */
  get parentOfNext() {
    const leaf = this.#leaf;
    return leaf && leaf !== this.#keys.at(-1) ? leaf : undefined;
  }

  /** A message and its other versions, oldest first. @param {string} rkey */
  versions(rkey) {
    const parent = this.#messages.get(rkey)?.parent;
    return this.#keys.filter((key) => this.#messages.get(key)?.parent === parent);
  }

  /** Viewers get the branch that the owner is on. @param {string} rkey */
  async choose(rkey) {
    this.#chosen = rkey;
    this.#changed();
    this.dispatchEvent(new Event("moved"));
    const told = this.#choosing.then(() => api.chooseBranch(this.base, rkey));
    this.#choosing = told.catch(() => {});
    await told;
  }

  /** With its replies, if it is a question. @param {string} rkey */
  async deleteMessage(rkey) {
    await api.deleteMessage(this.base, rkey);
    this.#messages.clear();
  }

  /** Also the replies of other branches, which have no Stop of their own. */
  async stop() {
    const running = [...this.#messages].filter(([, { status }]) => status === "pending");
    await Promise.all(running.map(([rkey]) => api.cancel(this.base, rkey)));
  }

  get #leaf() {
    if (!this.#chosen) return this.#keys.at(-1) ?? "";
    const below = new Set([this.#chosen]);
    for (const key of this.#keys) if (below.has(this.#messages.get(key)?.parent ?? "")) below.add(key);
    return [...below].at(-1) ?? "";
  }

  /** Forgets the messages that are as new as those of the window, and are not in it. @param {Window} window */
  #dropDeleted({ messages, hasOlder }) {
    const kept = new Set(messages.map(({ rkey }) => rkey));
    const isInSpan = (/** @type {string} */ key) => !hasOlder || key >= messages[0].rkey;
    for (const [key, { status }] of this.#messages) {
      if (!kept.has(key) && isInSpan(key) && status !== "pending") this.#messages.delete(key);
    }
  }

  /** @param {Window} window */
  #take({ title, owner, isShared, messages }) {
    if (!session.isOnPds) this.isShared = Boolean(isShared);
    this.title = title;
    this.owner = owner;
    this.isLoaded = true;
    for (const { rkey, value } of messages) this.#put(rkey, value);
    this.#keys = [...this.#messages.keys()].sort(byAge);
    this.#changed();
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

  #changed() {
    if (this.#closing.signal.aborted) return;
    for (const rkey of this.pending) void this.#follow(rkey);
    this.dispatchEvent(new Event("change"));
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
