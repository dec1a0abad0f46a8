// The search of the file in the pane.

import * as api from "./api.js";
import { el, find, linkButton, note } from "./dom.js";
import { describe } from "./problem.js";

/** @import { Found, Spot } from "./types.js" */
/** @typedef {{ blob: string, nameOf: (page: number) => string, goTo: (page: number, spots: Spot[]) => void }} Searched */

export class PaneSearch {
  #box = find("input", "pane-words");
  #results = find("div", "pane-found");
  /** @type {Searched | undefined} */
  #file;

  constructor() {
    find("form", "pane-search").onsubmit = (event) => {
      event.preventDefault();
      this.#search();
    };
  }

  /** @param {Searched} [file] */
  reset(file) {
    this.#file = file;
    this.#box.value = "";
    this.#results.replaceChildren();
  }

  /** Each search has elements of its own, so a late answer goes to ones that are no longer shown. */
  #search() {
    const [file, words] = [this.#file, this.#box.value.trim()];
    if (!file || !words) return this.#results.replaceChildren();
    const count = el("p", { className: "muted", role: "status" }, "Searching…");
    const list = el("ul");
    /** @param {Found} found */
    const row = ({ page, line, box, text }) => {
      const open = () => file.goTo(page, [{ line, box, words }]);
      return el("li", {}, linkButton(`${file.nameOf(page)}: ${text}`, open));
    };
    const load = async () => {
      const before = list.childElementCount;
      more.disabled = true;
      try {
        const { total, found } = await api.findInFile(file.blob, words, before + 1);
        list.append(...found.map(row));
        const listed = list.childElementCount;
        const all = total ? `${total.toLocaleString()} found` : "Nothing found.";
        count.textContent = listed < total ? `${all}, of which the first ${listed.toLocaleString()} are listed` : all;
        more.hidden = listed >= total;
        if (before) list.children[before]?.querySelector("button")?.focus();
      } catch (error) {
        count.replaceChildren(note(describe(error), "bad"));
      }
      more.disabled = false;
    };
    const more = Object.assign(linkButton("List more", load), { hidden: true });
    this.#results.replaceChildren(count, list, more);
    void load();
  }
}
