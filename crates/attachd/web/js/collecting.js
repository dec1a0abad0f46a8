// The views of collections, and the uploads into them.

import * as api from "./api.js";
import { CollectionPage } from "./collection-page.js";
import { Collection } from "./collection.js";
import { CollectionsPage } from "./collections-page.js";
import { Filling } from "./filling.js";
import { locate, nameFor } from "./folders.js";
import { clearProblem } from "./problem.js";
import { collectionLink } from "./routes.js";
import { session } from "./session.js";
import { tellTabs } from "./tabs.js";

/** @import { Chosen } from "./folders.js" */
/** @import { Heading } from "./header.js" */
/** @import { Pane } from "./pane.js" */
/** @import { Route } from "./routes.js" */
/** @import { CollectionFacts } from "./types.js" */

/** Fires `change` when its heading may have changed. */
export class Collecting extends EventTarget {
  #list = new CollectionsPage();
  #page;
  /** @type {Map<string, Filling>} By collection. */
  #fillings = new Map();
  /** @type {Collection | undefined} */
  #open;

  /** @param {Pane} pane @param {(facts: CollectionFacts) => void} onAsk */
  constructor(pane, onAsk) {
    super();
    this.#page = new CollectionPage(pane, onAsk);
    session.ended.addEventListener("abort", () => this.#fillings.forEach((filling) => filling.stop()));
  }

  /** @returns {Heading} */
  get heading() {
    const { facts, isOwn } = this.#open ?? {};
    if (!facts) return { title: "Collections" };
    const actions = { rename: () => this.#page.rename(), share: () => this.#page.share() };
    return { title: facts.name || "Untitled", owner: facts.owner, actions: isOwn ? actions : undefined };
  }

  /** @param {Route} route */
  show({ view, id }) {
    this.#open?.close();
    const collection = id ? new Collection(id) : undefined;
    this.#open = collection;
    collection?.addEventListener("change", () => this.dispatchEvent(new Event("change")));
    this.#list.show(view === "collections" && !collection);
    this.#page.show(collection && { collection, filling: this.#fillingOf(collection.id) });
  }

  async refresh() {
    await (this.#open ?? this.#list).refresh();
  }

  /** Adds files to the open collection, or makes one of them. @param {Chosen} chosen */
  async take(chosen) {
    const open = this.#open;
    clearProblem();
    if (open?.facts?.owner) throw new Error("Only its owner can add files to this collection.");
    const files = await locate(chosen);
    if (!files.length) throw new Error("There are no files in that folder.");
    const { id } = open ?? (await api.createCollection(nameFor(files)));
    this.#fillingOf(id).add(files);
    if (!open) location.assign(collectionLink(id));
  }

  /** @param {string} id */
  #fillingOf(id) {
    const known = this.#fillings.get(id);
    if (known) return known;
    const filling = new Filling(id);
    filling.addEventListener("change", () => filling.left || tellTabs({ type: "files" }));
    this.#fillings.set(id, filling);
    return filling;
  }
}
