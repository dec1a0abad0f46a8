// The choice of model, which the browser remembers.

import { el, find } from "./dom.js";

/** @import { Model } from "./types.js" */

const KEY = "attachd.model";

/** Fires `change`. */
export class ModelPicker extends EventTarget {
  #select = find("select", "model");
  #models;

  /** @param {Model[]} models The default first. */
  constructor(models) {
    super();
    this.#models = models;
    const chosen = localStorage.getItem(KEY);
    this.#select.append(...models.map(({ id }) => el("option", { value: id, selected: id === chosen }, id)));
    this.#select.onchange = () => {
      localStorage.setItem(KEY, this.current.id);
      this.dispatchEvent(new Event("change"));
    };
    find("div", "connect").hidden = models.some((model) => model.provider !== "preview");
  }

  /** Takes the model that a conversation last used, if it is still on offer. @param {string | undefined} id */
  follow(id) {
    if (!id || !this.#models.some((model) => model.id === id)) return;
    this.#select.value = id;
    this.dispatchEvent(new Event("change"));
  }

  get current() {
    return this.#models[this.#select.selectedIndex];
  }
}
