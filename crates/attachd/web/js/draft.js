// What the user has written for one conversation, and its way to the server. The browser keeps it.

import * as api from "./api.js";
import { Refusal, hasStatus, isFinal } from "./http.js";
import { describe } from "./problem.js";
import { Reference } from "./reference.js";
import { session } from "./session.js";
import { Upload } from "./upload.js";

/** @import { Limits, Model, Part, Sending, Sent } from "./types.js" */
/** @import { Named } from "./reference.js" */
/** @import { SavedUpload } from "./upload.js" */
/** @typedef {Upload | Reference} Attached */
/** @typedef {{ text: string, attached: Attached[], model: Model, isSending: boolean }} Outgoing */

/** Keeps the first line's indent. @param {string} text */
export const tidy = (text) => text.replace(/^\s*\n/, "").trimEnd();

/** @param {string[]} texts */
const joined = (...texts) => texts.filter(Boolean).join("\n");

/** @param {string} skey */
const storageKey = (skey) => `attachd.draft.${session.did}.${skey}`;

/** The files of all the user's drafts in this browser. */
export const unsentCids = () =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(storageKey("")))
    .flatMap((key) => /** @type {SavedUpload[]} */ (JSON.parse(localStorage[key]).uploads))
    .flatMap(({ answer: { part } }) => (part?.image ?? part?.file)?.ref.$link ?? []);

/** Whether it was deleted. @param {string} skey */
async function deleteIfEmpty(skey) {
  const base = api.baseOf(skey);
  try {
    if ((await api.messages(base, 1)).messages.length) return false;
    await api.deleteConversation(base);
    return true;
  } catch {
    return false;
  }
}

/** Fires `change`. */
export class Draft extends EventTarget {
  text = "";
  /** @type {Attached[]} */
  attached = [];
  /** @type {Outgoing | undefined} What was there when the user asked to send. Later typing is no part of it. */
  outgoing;
  /** @type {string | Attached[]} Why the last send failed: a message, or the files that held it back. */
  #failure = "";
  /** @type {(Sending & { skey: string }) | undefined} A send that may have arrived, to be repeated exactly. */
  #unanswered;
  #skey;
  #storageKey;
  #limits;
  #onSent;

  /** @param {string} skey @param {Limits} limits @param {(skey: string, sent: Sent) => Promise<void>} onSent */
  constructor(skey, limits, onSent) {
    super();
    this.#skey = skey;
    this.#limits = limits;
    this.#onSent = onSent;
    this.#storageKey = storageKey(skey);
    const { text = "", uploads = [], unanswered } = JSON.parse(localStorage.getItem(this.#storageKey) ?? "{}");
    this.text = text;
    this.#unanswered = unanswered;
    for (const saved of uploads) this.#add(saved.kind ? new Reference(saved) : new Upload(saved, limits));
  }

  get isEmpty() {
    return !this.text.trim() && this.attached.length === 0;
  }

  /** Why it was not sent, for as long as that holds. @param {Model} model */
  problem(model) {
    if (typeof this.#failure === "string") return this.#failure;
    const names = this.#failure
      .filter((upload) => this.attached.includes(upload) && upload.problem(model))
      .map((upload) => upload.saved.name);
    return names.length ? `Not sent: fix or remove ${names.join(", ")} first.` : "";
  }

  /** @param {string} text */
  write(text) {
    this.text = text;
    this.#changed();
  }

  /** @param {File} file */
  attach(file) {
    this.#add(Upload.of(file, this.#limits));
    this.#changed();
  }

  /** Attaches what the server already has, unless the draft has it too. @param {Named} named */
  refer(named) {
    if (this.attached.some(({ saved }) => saved.id === named.id || saved.answer.fileId === named.id)) return;
    this.#add(new Reference(named));
    this.#changed();
  }

  /** A message that waits for the file goes back to the box, and is not sent without it. @param {Attached} upload */
  remove(upload) {
    if (this.outgoing?.attached.includes(upload)) this.recall();
    this.attached = this.attached.filter((other) => other !== upload);
    if (upload instanceof Upload) upload.discard();
    this.#changed();
  }

  discard() {
    for (const upload of this.attached) this.remove(upload);
    this.#unanswered = undefined;
    this.write("");
  }

  /** Takes what was typed while the first message made this conversation. @param {Draft} other */
  takeOver(other) {
    for (const upload of other.attached.splice(0)) this.#add(upload);
    this.write(other.text);
    other.write("");
  }

  /** Sends it, once its files are ready, to the branch that the user is on. @param {Model} model */
  submit(model) {
    if (this.outgoing || this.isEmpty) return;
    this.outgoing = { text: this.text, attached: [...this.attached], model, isSending: false };
    this.#failure = "";
    this.write("");
  }

  /** Puts the outgoing message back in the box. */
  recall() {
    const text = joined(this.outgoing?.text ?? "", this.text);
    this.outgoing = undefined;
    this.write(text);
  }

  /** @param {Attached} upload */
  #add(upload) {
    this.attached.push(upload);
    upload.addEventListener("change", () => this.#changed());
  }

  #changed() {
    const { outgoing } = this;
    if (outgoing && !outgoing.isSending) {
      if (outgoing.attached.some((upload) => upload.problem(outgoing.model))) {
        this.#failure = outgoing.attached;
        return this.recall();
      }
      if (outgoing.attached.every((upload) => upload.part)) void this.#deliver(outgoing);
    }
    this.#save();
    this.dispatchEvent(new Event("change"));
  }

  #save() {
    if (session.ended.aborted) return;
    const text = joined(this.outgoing?.text ?? "", this.text);
    const uploads = this.attached.map((upload) => upload.saved);
    try {
      if (!text && !uploads.length && !this.#unanswered) localStorage.removeItem(this.#storageKey);
      else localStorage.setItem(this.#storageKey, JSON.stringify({ text, uploads, unanswered: this.#unanswered }));
    } catch {
      // The browser's storage is full. The draft lasts as long as the page.
    }
  }

  /** @param {Outgoing} outgoing */
  async #deliver(outgoing) {
    outgoing.isSending = true;
    const parts = outgoing.attached.flatMap((upload) => upload.part ?? []);
    if (outgoing.text.trim()) parts.push(api.textPart(tidy(outgoing.text)));
    try {
      const { skey, sent } = await this.#post(parts, outgoing);
      for (const upload of outgoing.attached) if (upload instanceof Upload) upload.release();
      this.attached = this.attached.filter((upload) => !outgoing.attached.includes(upload));
      outgoing.text = "";
      this.#changed();
      await this.#onSent(skey, sent);
    } catch (error) {
      if (hasStatus(error, 400, 404)) await Promise.all(outgoing.attached.map((upload) => upload.verify()));
      const lacksFiles = outgoing.attached.some((upload) => !upload.part);
      this.#failure = lacksFiles ? outgoing.attached : describe(error);
    }
    this.recall();
  }

  /** @param {Part[]} parts @param {Outgoing} outgoing */
  async #post(parts, { model }) {
    const earlier = this.#unanswered;
    const skey = this.#skey || earlier?.skey || (await api.createConversation());
    const isRepeat = earlier && JSON.stringify(earlier.parts) === JSON.stringify(parts);
    const sending = isRepeat ? earlier : { skey, key: api.newKey(), parts, model: model.id };
    this.#unanswered = sending;
    this.#save();
    try {
      const sent = await api.send(api.baseOf(skey), sending);
      this.#unanswered = undefined;
      return { skey, sent };
    } catch (error) {
      const wasUndone = error instanceof Refusal && !this.#skey && (await deleteIfEmpty(skey));
      // A repeat can be turned away, as by a rate limit, before the server looks for the send that it repeats.
      const neverArrived = isRepeat ? hasStatus(error, 400, 404) : isFinal(error);
      if (wasUndone || neverArrived) this.#unanswered = undefined;
      throw error;
    }
  }
}
