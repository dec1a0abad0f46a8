// The open conversation's branch, as messages on the page.

import * as api from "./api.js";
import { confirmDeletion } from "./dialogs.js";
import { find, setChildren, setText } from "./dom.js";
import { sentFile } from "./file-card.js";
import { clearProblem, showProblem } from "./problem.js";
import { Question } from "./question.js";
import { Reply } from "./reply.js";
import { Scroller } from "./scroller.js";
import { tellTabs } from "./tabs.js";
import { Versions } from "./versions.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { ModelPicker } from "./model-picker.js" */
/** @import { Pane } from "./pane.js" */
/** @import { MessageRecord, Part, Place, Sent, SentFile } from "./types.js" */

/**
 * What a message's view needs from around it. A shared conversation has no `remove`, `retry` or `resend`.
 * @typedef {object} MessageContext
 * @property {string} base
 * @property {string} rkey
 * @property {() => SentFile[]} files
 * @property {(place: Place) => void} open
 * @property {HTMLElement} versions
 * @property {() => void} [remove]
 * @property {(readsAll: boolean) => void} [retry]
 * @property {(parts: Part[]) => Promise<boolean>} [resend]
 */

const REDRAW_MS = 50;

export class Thread {
  #element = find("div", "thread");
  #earlier = find("button", "earlier");
  #scroller = new Scroller(this.#element);
  /** @type {Map<string, { message: Question | Reply, versions: Versions }>} */
  #views = new Map();
  /** @type {Map<string, string>} The idempotency key of each request that has had no answer. */
  #keys = new Map();
  /** @type {Conversation | undefined} */
  #conversation;
  #redraw = 0;
  #wasReplying = false;
  #picker;
  #pane;
  #onSent;

  /** @param {ModelPicker} picker @param {Pane} pane @param {(skey: string, sent?: Sent) => Promise<void>} onSent */
  constructor(picker, pane, onSent) {
    this.#picker = picker;
    this.#pane = pane;
    this.#onSent = onSent;
    this.#earlier.onclick = () => this.#showEarlier().catch(showProblem);
  }

  /** @param {Conversation | undefined} conversation */
  show(conversation) {
    this.#conversation = conversation;
    this.#views.clear();
    this.#wasReplying = false;
    conversation?.addEventListener("change", () => {
      // Only a growing text can wait.
      if (this.#wasReplying && conversation.pending.length) this.#redraw ||= setTimeout(() => this.#draw(), REDRAW_MS);
      else this.#draw();
    });
    this.pin();
    this.#draw();
  }

  pin() {
    this.#scroller.isPinned = true;
  }

  #draw() {
    clearTimeout(this.#redraw);
    this.#redraw = 0;
    const conversation = this.#conversation;
    find("p", "loading").hidden = !conversation || conversation.isLoaded;
    this.#earlier.hidden = !conversation?.hasOlder;
    if (!conversation) return this.#element.replaceChildren();
    const { branch } = conversation;
    const elements = branch.map((record) => {
      const view = this.#views.get(record.rkey) ?? this.#view(conversation, record);
      this.#views.set(record.rkey, view);
      const keys = conversation.versions(record.rkey);
      view.versions.draw(keys.indexOf(record.rkey), keys.length);
      view.message.draw(record.value);
      return view.message.element;
    });
    setChildren(this.#element, elements);
    const isReplying = conversation.pending.length > 0;
    const ending = branch.at(-1)?.value.error ?? "The reply has ended.";
    if (isReplying !== this.#wasReplying) setText(find("p", "announcer"), isReplying ? "Replying…" : ending);
    this.#wasReplying = isReplying;
  }

  /** @param {Conversation} conversation @param {MessageRecord} record */
  #view(conversation, { rkey, value: { role } }) {
    const { base } = conversation;
    const versions = new Versions((step) => this.#move(conversation, rkey, step).catch(showProblem));
    // Of two files with one name, a message means the newest that it knew of.
    const files = () =>
      conversation.branch
        .flatMap((record) => (record.rkey <= rkey ? record.value.content.parts : []))
        .flatMap((part) => sentFile(base, part) ?? []);
    /** @type {MessageContext} */
    const context = {
      base,
      rkey,
      files,
      open: (place) => {
        // A reply could draw on what earlier ones were given. From a file's card, every reply counts.
        const replies = conversation.branch.filter((record) => role === "user" || record.rkey <= rkey);
        const given = replies.flatMap(({ value }) => value.given ?? []).filter(({ cid }) => cid === place.cid);
        this.#pane.openSent(base, place, given);
      },
      versions: versions.element,
    };
    if (conversation.isOwn) {
      // Deleting a message gives those after it another parent.
      const parent = () => conversation.branch.find((record) => record.rkey === rkey)?.value.parent ?? "";
      context.remove = () => this.#remove(conversation, rkey).catch(showProblem);
      context.retry = (readsAll) =>
        this.#branchOff([rkey, readsAll], (model, key) => api.regenerate(base, parent(), model, key, readsAll));
      context.resend = (parts) =>
        this.#branchOff([rkey, parts], (model, key) => api.send(base, { key, parts, parent: parent(), model }));
    }
    return { message: role === "user" ? new Question(context) : new Reply(context), versions };
  }

  /** To another version of a message. @param {Conversation} conversation @param {string} rkey @param {number} step */
  async #move(conversation, rkey, step) {
    const keys = conversation.versions(rkey);
    const other = keys[keys.indexOf(rkey) + step];
    await this.goTo(conversation, other);
    this.#views.get(other)?.versions.focus(step);
  }

  /** Moves to a message's branch, as other tabs then do. @param {Conversation} conversation @param {string} rkey */
  async goTo(conversation, rkey) {
    this.#scroller.isPinned = false;
    await conversation.choose(rkey);
    tellTabs({ type: "conversation", skey: conversation.skey });
    this.#draw();
    this.#views.get(rkey)?.message.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {Conversation} conversation @param {string} rkey */
  async #remove(conversation, rkey) {
    const consequence =
      "It will be deleted with its replies, and with the files that nothing else has. Later messages stay.";
    if (!(await confirmDeletion("message", consequence))) return;
    await conversation.deleteMessage(rkey);
    await this.#onSent(conversation.skey);
  }

  /**
   * Asks for another version of a message. The same request again, before an answer, makes no second one.
   * @param {unknown[]} request @param {(model: string, key: string) => Promise<Sent>} post
   */
  async #branchOff(request, post) {
    const skey = this.#conversation?.skey ?? "";
    const model = this.#picker.current.id;
    const identity = JSON.stringify([skey, model, request]);
    const key = this.#keys.get(identity) ?? api.newKey();
    this.#keys.set(identity, key);
    clearProblem();
    try {
      const sent = await post(model, key);
      await this.#onSent(skey, sent);
      this.#keys.delete(identity);
      this.#views.get(sent.replyRkey)?.message.element.focus({ preventScroll: true });
      return true;
    } catch (error) {
      showProblem(error);
      return false;
    }
  }

  async #showEarlier() {
    const first = this.#element.firstElementChild;
    this.#scroller.isPinned = false;
    await this.#conversation?.loadOlder();
    this.#draw();
    first?.scrollIntoView({ block: "center" });
    /** @type {HTMLElement | null | undefined} */ (first?.previousElementSibling)?.focus({ preventScroll: true });
  }
}
