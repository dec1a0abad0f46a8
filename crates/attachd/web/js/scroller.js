// Keeps the thread scrolled to its end, unless the user scrolls away.

import { find } from "./dom.js";

export class Scroller {
  isPinned = true;
  #box = find("div", "scroller");

  /** @param {HTMLElement} content */
  constructor(content) {
    let lastTop = 0;
    this.#box.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = this.#box;
      if (scrollHeight - scrollTop - clientHeight < 24) this.isPinned = true;
      else if (scrollTop < lastTop) this.isPinned = false;
      lastTop = scrollTop;
    };
    // Unfolding something must not scroll it away.
    content.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("summary, [aria-expanded], .citation, .claim"))
        this.isPinned = false;
    };
    const observer = new ResizeObserver(() => {
      if (this.isPinned && content.hasChildNodes()) this.#box.scrollTop = this.#box.scrollHeight;
    });
    observer.observe(content);
    observer.observe(this.#box);
  }
}
