// One page of a file, as a picture and as text.

import * as api from "./api.js";
import { el, linkButton, newTab, note } from "./dom.js";
import { closestPassage } from "./passage.js";
import { describe } from "./problem.js";

/** @param {string} src @param {string} alt */
export function picture(src, alt) {
  const link = el("a", { className: "sheet", ...newTab(src) });
  const onerror = () => link.replaceWith(note(`${alt} could not be drawn.`, "warn"));
  link.append(el("img", { loading: "lazy", src, alt, onerror }));
  return link;
}

/** @param {string} text @param {string} claim */
function markedText(text, claim) {
  const passage = claim && closestPassage(text, claim);
  if (!passage) return el("pre", { dir: "auto" }, text || "(no text)");
  const { start, end } = passage;
  const mark = el("mark", { title: "The closest match" }, text.slice(start, end));
  return el("pre", { dir: "auto" }, text.slice(0, start), mark, text.slice(end));
}

/**
 * A stretch of a page's text, the pictures that it marks, and a button for the next stretch.
 * @param {string} blob @param {number} page @param {number} line @param {string} claim @returns {Promise<HTMLElement[]>}
 */
export async function pageText(blob, page, line, claim) {
  const { text, pictures, nextLine } = await api.pageText(blob, page, line);
  /** @type {HTMLElement[]} */
  const elements = [markedText(text.replace(/^\n+/, "").trimEnd(), claim)];
  for (const number of pictures) elements.push(picture(`${blob}/pictures/${number}`, `Picture ${number}`));
  if (nextLine) {
    const more = linkButton("Show more of this page", async () => {
      try {
        const rest = await pageText(blob, page, nextLine, claim);
        more.replaceWith(...rest);
        Object.assign(rest[0], { tabIndex: -1 }).focus({ preventScroll: true });
      } catch (error) {
        more.before(note(describe(error), "bad"));
      }
    });
    elements.push(more);
  }
  return elements;
}
