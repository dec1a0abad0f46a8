// A stored file or a collection in a draft. The draft only names it, so removing it deletes nothing.

import * as api from "./api.js";
import { describeCollection, formatSize } from "./format.js";
import { hasStatus, isFinal } from "./http.js";
import { describe } from "./problem.js";

/** @import { Attachment, Model } from "./types.js" */
/** @import { Problem } from "./upload.js" */
/** @typedef {{ kind: "file" | "collection", id: string, name: string }} Named */
/** @typedef {Named & { answer: Attachment, detail?: string }} SavedReference */

/** @param {Named} named @returns {Promise<Pick<SavedReference, "answer" | "detail">>} */
async function lookUp({ kind, id }) {
  if (kind === "collection") {
    const facts = await api.collection(id);
    return { answer: { part: facts.part }, detail: describeCollection(facts) };
  }
  const answer = await api.attachment(id);
  const { size = 0 } = answer.part?.file ?? answer.part?.original ?? answer.part?.image ?? {};
  return { answer, detail: `${formatSize(size)} · From your files` };
}

/** Fires `change`. */
export class Reference extends EventTarget {
  /** @type {Problem | undefined} */
  #failure;

  /** @param {Named | SavedReference} named */
  constructor(named) {
    super();
    /** @type {SavedReference} */
    this.saved = { answer: {}, ...named };
    void this.verify();
  }

  get part() {
    return this.saved.answer.part;
  }

  /** Why it cannot be sent to this model. @param {Model} model @returns {Problem | undefined} */
  problem(model) {
    if (this.#failure || !this.part?.image || model.vision) return this.#failure;
    return { message: `${model.id} cannot see images. Choose a model with vision.`, remedies: [] };
  }

  /** Asks the server for it anew. */
  async verify() {
    this.#failure = undefined;
    try {
      Object.assign(this.saved, await lookUp(this.saved));
    } catch (error) {
      if (this.part && !isFinal(error)) return;
      const gone = `This ${this.saved.kind} has been deleted, or is no longer shared with you.`;
      this.saved.answer = {};
      this.#failure = {
        message: hasStatus(error, 404) ? gone : describe(error),
        remedies: isFinal(error) ? [] : ["retry"],
      };
    }
    this.dispatchEvent(new Event("change"));
  }
}
