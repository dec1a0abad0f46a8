// The dialog that attaches a collection, or a file that was uploaded before.

import * as api from "./api.js";
import { el, find, onTyped, setText } from "./dom.js";
import { badge, collectionBadge, fileName } from "./file-card.js";
import { describeCollection, formatDay, formatSize } from "./format.js";
import { clearProblem, showProblem } from "./problem.js";

/** @import { Named } from "./reference.js" */
/** @import { Holding } from "./types.js" */

const MOST_COLLECTIONS = 20;

/** @param {string} text */
const folded = (text) => text.normalize().toLowerCase();

export class StoredPicker {
  #dialog = find("dialog", "stored");
  #name = find("input", "stored-name");
  #list = find("ul", "stored-list");
  #more = find("button", "stored-more");
  #cursor = 0;
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;
  #onChosen;

  /** @param {(named: Named) => void} onChosen */
  constructor(onChosen) {
    this.#onChosen = onChosen;
    onTyped(this.#name, () => this.#load(0));
    this.#more.onclick = () => this.#load(this.#cursor);
  }

  show() {
    this.#name.value = "";
    this.#list.replaceChildren();
    this.#more.hidden = true;
    this.#dialog.showModal();
    void this.#load(0);
  }

  /** @param {number} cursor 0 begins the list anew. */
  async #load(cursor) {
    const [turn, q] = [++this.#turn, this.#name.value.trim()];
    try {
      const [collections, page] = await Promise.all([
        cursor ? [] : this.#collectionRows(q),
        api.newestFiles(q, cursor),
      ]);
      if (turn !== this.#turn) return;
      const files = page.files.map((file) => this.#fileRow(file));
      if (!cursor) this.#list.replaceChildren();
      this.#list.append(...collections, ...files);
      if (cursor) files[0]?.querySelector("button")?.focus();
      this.#cursor = page.cursor ?? 0;
      this.#more.hidden = !page.cursor;
      setText(find("p", "stored-status"), this.#list.hasChildNodes() ? "" : "Nothing found.");
      clearProblem("stored-error");
    } catch (error) {
      showProblem(error, "stored-error");
    }
  }

  /** @param {string} q */
  async #collectionRows(q) {
    const matching = (await api.collections()).filter(({ name }) => folded(name).includes(folded(q)));
    return matching.slice(0, MOST_COLLECTIONS).map((facts) => {
      const { id, name } = facts;
      return this.#row({ kind: "collection", id, name }, collectionBadge(), describeCollection(facts));
    });
  }

  /** @param {Holding} file */
  #fileRow({ fileId, name, size, createdAt }) {
    return this.#row({ kind: "file", id: fileId, name }, badge(name), `${formatSize(size)} · ${formatDay(createdAt)}`);
  }

  /** @param {Named} named @param {HTMLElement} tile @param {string} detail */
  #row(named, tile, detail) {
    const onclick = () => {
      this.#dialog.close();
      this.#onChosen(named);
    };
    const about = el(
      "span",
      { className: "about" },
      el("span", { className: "name" }, fileName(named.name)),
      el("span", { className: "detail" }, detail),
    );
    return el("li", {}, el("button", { type: "button", className: "card", onclick }, tile, about));
  }
}
