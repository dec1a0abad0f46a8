// The control that moves between a message's versions.

import { el, iconButton, setText } from "./dom.js";

export class Versions {
  element = el("span", { className: "versions" });
  #count = el("span");
  #previous;
  #next;

  /** @param {(step: number) => void} move */
  constructor(move) {
    this.#previous = iconButton("chevron", "Previous version", () => move(-1));
    this.#next = iconButton("chevron", "Next version", () => move(1));
  }

  /** @param {number} index @param {number} count */
  draw(index, count) {
    if (count < 2) return this.element.replaceChildren();
    if (!this.element.hasChildNodes()) this.element.append(this.#previous, this.#count, this.#next);
    setText(this.#count, `${index + 1} / ${count}`);
    this.#previous.disabled = index === 0;
    this.#next.disabled = index === count - 1;
  }

  /** @param {number} step The way that the user was going. */
  focus(step) {
    const buttons = step < 0 ? [this.#previous, this.#next] : [this.#next, this.#previous];
    buttons.find((button) => !button.disabled)?.focus();
  }
}
