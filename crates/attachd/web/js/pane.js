// The document pane: one page of a file at a time, beside the conversation or, on a narrow screen, over it.

import * as api from "./api.js";
import { el, find, linkButton, note } from "./dom.js";
import { formatSize, pageName } from "./format.js";
import { caveat } from "./given.js";
import { pageText, picture } from "./pane-page.js";
import { describe } from "./problem.js";

/** @import { Outline, Place, SentFile } from "./types.js" */
/** @typedef {{ blob: string, place: Place, outline: Outline, isOcr: boolean }} OpenFile */

const NARROW = matchMedia("(width <= 1100px)");
/** A hit further down than this may lie beyond the first stretch of its page. */
const NEAR_LINES = 100;

export class Pane {
  #dialog = find("dialog", "extracted");
  #body = find("div", "extracted-body");
  #finder = find("div", "pane-found");
  #number = find("input", "pane-page");
  /** @type {OpenFile | undefined} */
  #file;
  #page = 1;
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;

  constructor() {
    find("button", "pane-previous").onclick = () => this.#goTo(this.#page - 1);
    find("button", "pane-next").onclick = () => this.#goTo(this.#page + 1);
    this.#number.onchange = () => this.#goTo(Math.trunc(this.#number.valueAsNumber) || 1);
    find("form", "pane-search").onsubmit = (event) => {
      event.preventDefault();
      this.#search().catch((error) => this.#finder.replaceChildren(note(describe(error), "bad")));
    };
    // Only a modal dialog closes on Escape by itself.
    this.#dialog.onkeydown = ({ key }) => void (key === "Escape" && this.#dialog.close());
    NARROW.onchange = () => this.#dialog.open && this.#present();
  }

  /** @param {string} base @param {Place} place @param {SentFile} [sent] Its part, if that message is loaded. */
  async open(base, place, sent) {
    const blob = api.blobUrl(base, place.cid);
    this.#file = undefined;
    find("h2", "extracted-name").textContent = place.name;
    find("div", "pane-tools").hidden = true;
    find("input", "pane-words").value = "";
    this.#finder.replaceChildren();
    this.#present();
    if (sent?.kind === "image") return this.#load(async () => [picture(sent.url, sent.alt ?? sent.name)]);
    await this.#load(async (isCurrent) => {
      const outline = await api.outline(blob);
      if (!isCurrent()) return [];
      this.#file = { blob, place, outline, isOcr: sent?.method === "ocr" };
      find("div", "pane-tools").hidden = false;
      this.#listMembers(outline);
      const member = outline.members.find(({ path }) => path === place.member);
      void this.#goTo(place.page ?? member?.pages.start ?? 1, place.claim);
      return [];
    });
  }

  #present() {
    // Closing gives the focus back to what opened it before.
    const opener = document.activeElement;
    this.#dialog.close();
    if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    if (NARROW.matches) this.#dialog.showModal();
    else this.#dialog.show();
  }

  /** @param {(isCurrent: () => boolean) => Promise<(HTMLElement)[]>} make */
  async #load(make) {
    const turn = ++this.#turn;
    const isCurrent = () => turn === this.#turn;
    this.#body.replaceChildren(el("p", { className: "muted" }, "Loading…"));
    const retry = linkButton("Try again", () => this.#load(make));
    const content = await make(isCurrent).catch((error) => [note(describe(error), "bad"), retry]);
    if (!isCurrent()) return;
    this.#body.replaceChildren(...content);
    this.#body.scrollTop = 0;
    this.#body.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} wanted @param {string} [claim] Words whose passage to mark. */
  async #goTo(wanted, claim = "", line = 1) {
    if (!this.#file) return;
    const { blob, place, outline, isOcr } = this.#file;
    const page = Math.max(1, Math.min(wanted, outline.pageCount));
    this.#page = page;
    Object.assign(this.#number, { value: page, max: outline.pageCount });
    find("span", "pane-count").textContent = `of ${outline.pageCount}`;
    find("button", "pane-previous").ariaDisabled = String(page === 1);
    find("button", "pane-next").ariaDisabled = String(page >= outline.pageCount);
    const name = pageName(page, outline.labels[page - 1]);
    const member = outline.members.findLast(({ pages }) => pages.start <= page && page < pages.end);
    const warnings = [caveat(place.given, page), ...outline.omissions];
    if (isOcr) warnings.push("This text came from OCR of a scan, so it may have mistakes.");
    await this.#load(async () => [
      el("h3", {}, member ? `${name} · ${member.path}` : name),
      ...warnings.filter(Boolean).map((warning) => note(warning, "warn")),
      ...(line > 1 ? [linkButton("Show from the top of this page", () => this.#goTo(page))] : []),
      ...(await pageText(blob, page, line, claim)),
      ...(outline.isDrawn && !member ? [picture(`${blob}/pages/${page}`, name)] : []),
    ]);
  }

  /** @param {Outline} outline */
  #listMembers({ members }) {
    const list = find("details", "pane-members");
    list.hidden = members.length === 0;
    const rows = members.map(({ path, size, pages }) =>
      pages.start < pages.end
        ? el(
            "li",
            {},
            linkButton(path, () => this.#goTo(pages.start)),
            ` · ${formatSize(size)}`,
          )
        : el("li", {}, `${path} · not read`),
    );
    list.replaceChildren(el("summary", {}, `Files within it (${members.length})`), el("ul", {}, ...rows));
  }

  async #search() {
    const file = this.#file;
    const words = find("input", "pane-words").value.trim();
    if (!file || !words) return this.#finder.replaceChildren();
    const found = await api.findInFile(file.blob, words);
    if (file !== this.#file) return;
    const rows = found.map(({ page, line, text }) => {
      const label = `${pageName(page, file.outline.labels[page - 1])}: ${text}`;
      return el(
        "li",
        {},
        linkButton(label, () => this.#goTo(page, text, line > NEAR_LINES ? line : 1)),
      );
    });
    const count = found.length ? `Lines found: ${found.length}` : "Nothing found.";
    this.#finder.replaceChildren(el("p", { className: "muted", role: "status" }, count), el("ul", {}, ...rows));
  }
}
