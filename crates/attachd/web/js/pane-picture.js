// A page as it is drawn, with boxes marked on it, and the pictures within a file.

import { el, iconButton, newTab, note } from "./dom.js";

/** @import { Box } from "./types.js" */

const ZOOMS = [1, 1.5, 2, 3, 4];

/** @param {string} alt */
const failure = (alt) => note(`${alt} could not be drawn.`, "warn");

/** @param {string} src @param {string} alt */
export function picture(src, alt) {
  const link = el("a", { className: "sheet", ...newTab(src) });
  link.append(el("img", { loading: "lazy", src, alt, onerror: () => link.replaceWith(failure(alt)) }));
  return link;
}

/** @param {Box} box */
function marker([left, top, right, bottom]) {
  const element = el("span", { className: "spot", role: "img", ariaLabel: "The place on the page" });
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((edge) => `${100 * edge}%`).join(" ");
  return element;
}

/** Fetched, since only a header tells that a poster or a strip comes in tiles. @param {string} src @param {string} alt */
async function tilesOf(src, alt) {
  const response = await fetch(src);
  if (!response.ok) throw new Error(response.statusText);
  const first = el("img", { alt, src: URL.createObjectURL(await response.blob()) });
  await first.decode().finally(() => URL.revokeObjectURL(first.src));
  const further = Array.from({ length: Number(response.headers.get("X-Tiles") ?? 1) - 1 }, (_, index) =>
    el("img", { loading: "lazy", alt: `${alt}, part ${index + 2}`, src: `${src}?tile=${index + 2}` }),
  );
  return [first, ...further];
}

/** The zoom stays from page to page. */
export class PagePicture {
  #step = 0;

  /** `drawn` settles once it has its size. @param {string} src @param {string} alt @param {Box[]} boxes */
  draw(src, alt, boxes) {
    const sheet = el("div", { className: "drawn" }, el("p", { className: "muted" }, "Drawing…"));
    const frame = el("div", { className: "frame", tabIndex: 0, role: "group", ariaLabel: `${alt} as drawn` }, sheet);
    const size = el("span", { className: "muted", role: "status" });
    /** @param {number} steps */
    const zoom = (steps) => {
      this.#step = Math.max(0, Math.min(this.#step + steps, ZOOMS.length - 1));
      sheet.style.width = size.textContent = `${100 * ZOOMS[this.#step]}%`;
      smaller.ariaDisabled = String(this.#step === 0);
      larger.ariaDisabled = String(this.#step === ZOOMS.length - 1);
      sheet.querySelector(".spot")?.scrollIntoView({ block: "nearest", inline: "center" });
    };
    const smaller = iconButton("minus", "Zoom out", () => zoom(-1));
    const larger = iconButton("plus", "Zoom in", () => zoom(1));
    zoom(0);
    const element = el(
      "div",
      { className: "page-picture" },
      el("div", { className: "zoom" }, smaller, size, larger),
      frame,
    );
    const drawn = tilesOf(src, alt).then(
      // A box is a fraction of the whole page, and not of a tile.
      (tiles) => sheet.replaceChildren(...tiles, ...(tiles.length === 1 ? boxes.map(marker) : [])),
      () => element.replaceChildren(failure(alt)),
    );
    return { element, drawn };
  }
}
