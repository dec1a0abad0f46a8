// The open conversation's messages, kept scrolled to the end unless the user scrolls away.

import * as api from "./api.js";
import { el, find } from "./dom.js";
import { fileCard, sentFile } from "./file-card.js";
import { Reply } from "./reply.js";

/** @import { MessageRecord, Part, SentFile } from "./types.js" */

/** The newest message and its ancestors, which is what the model is sent. @param {MessageRecord[]} records */
function newestBranch(records) {
  const branch = [];
  let wanted = records.at(-1)?.rkey;
  for (const record of [...records].reverse()) {
    if (record.rkey !== wanted) continue;
    branch.push(record);
    wanted = record.value.parent;
  }
  return branch.reverse();
}

export class Thread {
  #element = find("div", "thread");
  /** @type {SentFile[]} */
  #files = [];
  /** @type {Set<{ skey: string, rkey: string, unfollow: () => void }>} */
  #live = new Set();
  #pinned = true;
  #onReplying;

  /** @param {(replying: boolean) => void} onReplying */
  constructor(onReplying) {
    this.#onReplying = onReplying;
    const scroller = find("div", "scroller");
    let lastTop = 0;
    scroller.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = scroller;
      if (scrollHeight - scrollTop - clientHeight < 24) this.#pinned = true;
      else if (scrollTop < lastTop) this.#pinned = false;
      lastTop = scrollTop;
    };
    // Unfolding something must not scroll it away.
    this.#element.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("summary")) this.#pinned = false;
    };
    const observer = new ResizeObserver(() => {
      if (this.#pinned && this.#element.hasChildNodes()) scroller.scrollTop = scroller.scrollHeight;
    });
    observer.observe(this.#element);
    observer.observe(scroller);
  }

  /** @param {boolean} welcome Whether to show the page for a new conversation. */
  clear(welcome) {
    for (const { unfollow } of this.#live) unfollow();
    this.#live.clear();
    this.#files = [];
    this.#element.replaceChildren();
    find("div", "welcome").hidden = !welcome;
    this.#onReplying(false);
  }

  /** @param {string} skey @param {MessageRecord[]} records */
  show(skey, records) {
    this.clear(records.length === 0);
    for (const record of newestBranch(records)) this.add(skey, record);
  }

  /** @param {string} skey @param {MessageRecord} record */
  add(skey, { rkey, value }) {
    find("div", "welcome").hidden = true;
    this.#pinned = true;
    if (value.role === "user") return this.#addQuestion(skey, value.content.parts);
    const reply = new Reply(skey, this.#files, value);
    this.#element.append(reply.element);
    if (value.status === "pending") this.#follow(skey, rkey, reply);
  }

  async stop() {
    await Promise.all([...this.#live].map(({ skey, rkey }) => api.cancel(skey, rkey)));
  }

  /** @param {string} skey @param {Part[]} parts */
  #addQuestion(skey, parts) {
    const files = parts.flatMap((part) => sentFile(skey, part) ?? []);
    const text = parts.flatMap((part) => part.text ?? []).join("\n\n");
    this.#files.push(...files);
    this.#element.append(
      el(
        "article",
        { className: "question", ariaLabel: "Your message" },
        el("div", { className: "cards" }, ...files.map(fileCard)),
        text && el("p", { className: "bubble verbatim" }, text),
      ),
    );
  }

  /** @param {string} skey @param {string} rkey @param {Reply} reply */
  #follow(skey, rkey, reply) {
    const announcer = find("p", "announcer");
    const unfollow = api.follow(
      skey,
      rkey,
      () => reply.reset(),
      (event) => {
        reply.apply(event);
        if (event.type !== "status") return;
        announcer.textContent = event.error ?? "The reply has ended.";
        this.#live.delete(live);
        this.#onReplying(this.#live.size > 0);
      },
    );
    const live = { skey, rkey, unfollow };
    this.#live.add(live);
    announcer.textContent = "Replying…";
    this.#onReplying(true);
  }
}
