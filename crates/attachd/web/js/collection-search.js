// The search of the open collection's text.

import * as api from "./api.js";
import { directionOf, el, find, note } from "./dom.js";
import { openingName } from "./file-card.js";
import { counted } from "./format.js";
import { drawNotices } from "./notices.js";
import { describe } from "./problem.js";

/** @import { Pane } from "./pane.js" */
/** @import { Passage } from "./types.js" */

const RESULTS = 10;

/** With the words of the search in bold. @param {string} text @param {string} asked */
function emphasised(text, asked) {
  const words = asked.match(/[\p{L}\p{N}]{2,}/gu);
  if (!words) return [text];
  // A split gives the matches at the odd places.
  const pieces = text.split(new RegExp(`(${words.join("|")})`, "i"));
  return pieces.map((piece, index) => (index % 2 ? el("strong", {}, piece) : piece));
}

export class CollectionSearch {
  #box = find("input", "collection-words");
  #results = find("div", "passages");
  #id = "";
  #pane;

  /** @param {Pane} pane */
  constructor(pane) {
    this.#pane = pane;
    find("form", "collection-search").onsubmit = (event) => {
      event.preventDefault();
      void this.#search();
    };
    this.#box.oninput = () => this.#box.value || this.#results.replaceChildren();
  }

  /** @param {string} id */
  reset(id) {
    this.#id = id;
    this.#box.value = "";
    this.#results.replaceChildren();
  }

  /** Each search has an element of its own, so a late answer goes to one that is no longer shown. */
  async #search() {
    const asked = this.#box.value.trim();
    if (!asked) return this.#results.replaceChildren();
    const count = el("p", { className: "muted small", role: "status" }, "Searching…");
    const shown = el("div", { className: "stack" }, count);
    this.#results.replaceChildren(shown);
    try {
      const { results, notices } = await api.searchCollection(this.#id, asked, RESULTS);
      count.textContent = results.length ? `Best match first: ${counted(results.length, "passage")}` : "Nothing found.";
      const rows = results.map((passage) => this.#row(passage, asked));
      shown.append(...drawNotices(notices), el("ul", { className: "cards rows", ariaLabel: "Passages" }, ...rows));
    } catch (error) {
      shown.replaceChildren(note(describe(error), "bad"));
    }
  }

  /** @param {Passage} passage @param {string} asked */
  #row({ file, page, line, text }, asked) {
    const passage = text.trimEnd();
    const spots = passage.split("\n").map((_, index) => ({ line: line + index }));
    const open = () => this.#pane.openStored({ fileId: file.fileId, name: file.path }, { page, spots });
    const name = openingName((file.pages ?? 1) > 1 ? `${file.path}, p. ${page}` : file.path, open);
    const words = el("span", { className: "detail", dir: directionOf(passage) }, ...emphasised(passage, asked));
    return el("li", { className: "card" }, el("div", { className: "about" }, name, words));
  }
}
