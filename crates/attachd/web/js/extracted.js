// The "What the model sees" dialog.

import { blobText } from "./api.js";
import { el, find, note } from "./dom.js";
import { describe } from "./problem.js";

/** @import { SentFile } from "./types.js" */

/** Laying out much more than this stalls the page. */
const MOST_BYTES = 500_000;

/** @param {SentFile} file @param {number} [page] The page to scroll to. */
export async function showExtracted({ name, text }, page) {
  if (!text) return;
  const dialog = find("dialog", "extracted");
  const content = el("div", {}, el("p", { className: "muted" }, "Loading…"));
  find("p", "extracted-name").textContent = name;
  find("div", "extracted-body").replaceChildren(content);
  dialog.onclick = ({ target }) => {
    if (target === dialog) dialog.close();
  };
  dialog.showModal();
  try {
    const pages = (await blobText(text.url, Math.min(text.size, MOST_BYTES))).split("\f");
    const sections = pages.map((words, index) =>
      el(
        "section",
        {},
        pages.length > 1 && el("h3", {}, `Page ${index + 1}`),
        el("pre", {}, words.trim() || "(no text)"),
      ),
    );
    content.replaceChildren(...sections);
    if (text.ocr) content.prepend(note("This text came from OCR of a scan, so it may have mistakes.", "warn"));
    if (text.size > MOST_BYTES) {
      const rest = el("a", { href: text.url, download: `${name}.txt` }, "Download all the text");
      content.append(el("p", { className: "muted" }, "Only the start is shown here. ", rest));
    }
    if (page) sections[page - 1]?.scrollIntoView();
  } catch (error) {
    content.replaceChildren(note(describe(error), "bad"));
  }
}
