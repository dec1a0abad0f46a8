// The view of one collection.

import * as api from "./api.js";
import { CollectionFiles } from "./collection-files.js";
import { CollectionSearch } from "./collection-search.js";
import { connection } from "./connection.js";
import { askTitle, confirmDeletion } from "./dialogs.js";
import { find, setText } from "./dom.js";
import { showFilling } from "./filling-view.js";
import { describeCollection } from "./format.js";
import { hasStatus } from "./http.js";
import { describe, showProblem } from "./problem.js";
import { COLLECTIONS_LINK } from "./routes.js";
import { shareCollection } from "./sharing.js";
import { tellTabs } from "./tabs.js";

/** @import { Collection } from "./collection.js" */
/** @import { Filling } from "./filling.js" */
/** @import { Pane } from "./pane.js" */
/** @import { CollectionFacts } from "./types.js" */

const GONE = "This collection has been deleted, or is not shared with you.";

export class CollectionPage {
  /** @type {Collection | undefined} */
  #collection;
  #showing = new AbortController();
  #files;
  #search;

  /** @param {Pane} pane @param {(facts: CollectionFacts) => void} onAsk */
  constructor(pane, onAsk) {
    this.#files = new CollectionFiles(pane, () => this.#changed());
    this.#search = new CollectionSearch(pane);
    find("button", "collection-ask").onclick = () => this.#collection?.facts && onAsk(this.#collection.facts);
  }

  /** @param {{ collection: Collection, filling: Filling } | undefined} shown */
  show(shown) {
    this.#showing.abort();
    this.#showing = new AbortController();
    this.#collection = shown?.collection;
    this.#files.show(shown?.collection);
    this.#draw();
    if (!shown) return;
    const { collection, filling } = shown;
    const { signal } = this.#showing;
    this.#search.reset(collection.id);
    showFilling(filling, signal);
    collection.addEventListener("change", () => this.#draw(), { signal });
    filling.addEventListener("added", () => collection.refreshSoon(), { signal });
    find("button", "collection-delete").onclick = () => this.#delete(collection, filling).catch(showProblem);
  }

  async rename() {
    const facts = this.#collection?.facts;
    const name = facts && (await askTitle("collection", facts.name));
    if (!facts || !name) return;
    await api.renameCollection(facts.id, name);
    this.#changed();
  }

  async share() {
    if (this.#collection) await shareCollection(this.#collection.id);
  }

  #changed() {
    tellTabs({ type: "files" });
    this.#collection?.refresh().catch(showProblem);
  }

  #draw() {
    const { facts, refusal, isOwn } = this.#collection ?? {};
    find("div", "collection-page").hidden = !facts;
    if (refusal) showProblem(hasStatus(refusal, 400, 404) ? GONE : describe(refusal));
    if (!facts) return;
    const { total, waiting } = facts.counts;
    setText(find("p", "collection-counts"), describeCollection(facts));
    Object.assign(find("progress", "collection-read"), { hidden: !waiting, max: total || 1, value: total - waiting });
    for (const control of find("div", "collection-page").querySelectorAll(".owners")) {
      control.toggleAttribute("hidden", !isOwn);
    }
    this.#files.refresh().catch((error) => connection.isLost || showProblem(error));
  }

  /** @param {Collection} collection @param {Filling} filling */
  async #delete({ id, facts }, filling) {
    const consequence = `“${facts?.name}” will be deleted, with those of its files that nothing else has.`;
    if (!(await confirmDeletion("collection", consequence))) return;
    filling.stop();
    await api.deleteCollection(id);
    tellTabs({ type: "files" });
    location.replace(COLLECTIONS_LINK);
  }
}
