// The list of the user's collections, and of those that are shared with them.

import * as api from "./api.js";
import { el, find } from "./dom.js";
import { collectionCard } from "./file-card.js";
import { describeCollection } from "./format.js";
import { hasStatus } from "./http.js";
import { KeptRows } from "./kept-rows.js";

/** @import { CollectionFacts } from "./types.js" */

/** @param {CollectionFacts} facts */
const row = (facts) => el("li", {}, collectionCard(facts, describeCollection(facts)));

export class CollectionsPage {
  #element = find("div", "collections-page");
  #rows = new KeptRows(find("ul", "collections"), row);
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;

  /** @param {boolean} isShown */
  show(isShown) {
    this.#element.hidden = !isShown;
  }

  async refresh() {
    if (this.#element.hidden) return;
    const turn = ++this.#turn;
    try {
      const collections = await api.collections();
      if (turn === this.#turn) this.#rows.draw(collections);
    } catch (error) {
      // The server says why a user can have none.
      if (hasStatus(error, 403)) find("div", "new-collection").hidden = true;
      throw error;
    }
  }
}
