// A list that is loaded again and again. A row whose data is the same stays, and so keeps its focus.

import { setChildren } from "./dom.js";

/** @template Data */
export class KeptRows {
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();
  #list;
  #make;

  /** @param {HTMLElement} list @param {(data: Data) => HTMLElement} make */
  constructor(list, make) {
    this.#list = list;
    this.#make = make;
  }

  /** @param {Data[]} all */
  draw(all) {
    const rows = new Map();
    for (const data of all) {
      const key = JSON.stringify(data);
      rows.set(key, this.#rows.get(key) ?? this.#make(data));
    }
    this.#rows = rows;
    setChildren(this.#list, [...rows.values()]);
  }
}
