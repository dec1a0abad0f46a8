// The document pane: one page of a file at a time, beside the conversation or, on a narrow screen, over it.

import * as api from "./api.js";
import { el, find, linkButton, note } from "./dom.js";
import { formatSize, leftOut, pageName } from "./format.js";
import { caveat } from "./given.js";
import { hasStatus } from "./http.js";
import { blockAt, isPlain } from "./page-blocks.js";
import { PageLines } from "./page-lines.js";
import { PagePicture, picture } from "./pane-picture.js";
import { PaneSearch } from "./pane-search.js";
import { pageText } from "./pane-text.js";
import { describe } from "./problem.js";

/** @import { Box, Given, Outline, Place, Spot } from "./types.js" */
/** @typedef {Omit<Place, "cid">} Opened */
/** @typedef {{ blob: string, content: string, given?: Given[] }} Source Its addresses, and what the replies so far got. */
/** @typedef {Source & { place: Opened, outline: Outline }} OpenFile */

const BY_OCR = "This text came from OCR of a scan, so it may have mistakes.";
const SHOWN_AS_IMAGE = /^image\/(png|jpeg|webp|gif)$/;
const NARROW = matchMedia("(width <= 1100px)");
/** The state of the history's entry that Back leaves, to close a pane which covers the conversation. */
const COVERING = "pane";

/** @param {Outline} outline @param {number} page */
const memberAt = ({ members }, page) => members.findLast(({ pages }) => pages.start <= page && page < pages.end);

/** A member's page has its own number. @param {Outline} outline @param {number} page */
function nameOf(outline, page) {
  const member = memberAt(outline, page);
  const name = pageName(page + 1 - (member?.pages.start ?? 1), outline.labels[page - 1]);
  return member ? `${name} · ${member.path}` : name;
}

/** The address of a page as it looks, if there is one. @param {OpenFile} file @param {number} page */
function pictureOf({ blob, content, outline }, page) {
  if (outline.isDrawn) return `${blob}/pages/${page}`;
  return SHOWN_AS_IMAGE.test(outline.mimeType) ? content : "";
}

export class Pane {
  #dialog = find("dialog", "extracted");
  #body = find("div", "extracted-body");
  #number = find("input", "pane-page");
  #search = new PaneSearch();
  #picture = new PagePicture();
  /** @type {OpenFile | undefined} */
  #file;
  #page = 1;
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;

  constructor() {
    find("button", "pane-previous").onclick = () => this.#goTo(this.#page - 1);
    find("button", "pane-next").onclick = () => this.#goTo(this.#page + 1);
    this.#number.onchange = () => this.#goTo(Math.trunc(this.#number.valueAsNumber) || 1);
    // Only a modal dialog closes on Escape by itself.
    this.#dialog.onkeydown = ({ key }) => void (key === "Escape" && this.#dialog.close());
    this.#dialog.onclose = () => !this.#dialog.open && history.state === COVERING && history.back();
    addEventListener("popstate", () => history.state !== COVERING && this.#dialog.close());
    NARROW.onchange = () => this.#dialog.open && this.#present();
  }

  /** A file of a conversation, or of one of its collections. @param {string} base @param {Place} place @param {Given[]} given */
  openSent(base, place, given) {
    const blob = api.blobUrl(base, place.cid);
    void this.#open({ blob, content: blob, given }, place);
  }

  /** @param {{ fileId: string, name: string }} file @param {Pick<Place, "page" | "spots">} [place] */
  openStored({ fileId, name }, place) {
    const blob = api.storedUrl(fileId);
    void this.#open({ blob, content: `${blob}/content` }, { name, ...place });
  }

  /** @param {Source} source @param {Opened} place */
  async #open(source, place) {
    const { blob, content } = source;
    this.#file = undefined;
    find("h2", "extracted-name").textContent = place.name;
    Object.assign(find("a", "pane-download"), { href: content, download: place.name.split("/").at(-1) });
    find("div", "pane-tools").hidden = true;
    this.#search.reset();
    if (NARROW.matches && history.state !== COVERING) history.pushState(COVERING, "");
    this.#present();
    await this.#load(async (isCurrent) => {
      const outline = await api.outline(blob);
      if (!isCurrent()) return [];
      if (!outline.pageCount) {
        const isImage = SHOWN_AS_IMAGE.test(outline.mimeType);
        return [isImage ? picture(content, place.name) : note("No text was read from this file.", "plain")];
      }
      this.#file = { ...source, place, outline };
      find("div", "pane-tools").hidden = false;
      this.#listMembers(outline);
      this.#search.reset({ blob, nameOf: (page) => nameOf(outline, page), goTo: (...to) => this.#goTo(...to) });
      const member = outline.members.find(({ path }) => path === place.member);
      void this.#goTo(place.page ?? member?.pages.start ?? 1, place.spots);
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
    const content = await make(isCurrent).catch((error) =>
      hasStatus(error, 404)
        ? [note("This file has been deleted, or is no longer shared with you.", "warn")]
        : [note(describe(error), "bad"), linkButton("Try again", () => this.#load(make))],
    );
    if (!isCurrent()) return;
    this.#body.replaceChildren(...content);
    this.#body.scrollTop = 0;
    this.#reveal();
  }

  /** Brings the place into view: on the page's picture if it is marked there, and otherwise in the text. */
  #reveal() {
    const place = this.#body.querySelector(".spot, .page-picture.awaited, mark, .meant");
    if (!place || place.matches(".awaited")) return;
    (place.querySelector("mark") ?? place).scrollIntoView({ block: "center", inline: "center" });
  }

  /** @param {number} wanted @param {Spot[]} [spots] */
  async #goTo(wanted, spots = []) {
    const file = this.#file;
    if (!file) return;
    const { blob, place, outline, given = [] } = file;
    const page = Math.max(1, Math.min(wanted, outline.pageCount));
    this.#page = page;
    Object.assign(this.#number, { value: page, max: outline.pageCount });
    find("span", "pane-count").textContent = `of ${outline.pageCount}`;
    find("button", "pane-previous").ariaDisabled = String(page === 1);
    find("button", "pane-next").ariaDisabled = String(page >= outline.pageCount);
    const [name, member] = [nameOf(outline, page), memberAt(outline, page)];
    const mimeType = member?.mime_type ?? outline.mimeType;
    const warnings = [
      place.isGiven && page === place.page ? "" : caveat(given, page),
      ...outline.omissions.map(leftOut),
    ];
    await this.#load(async (isCurrent) => {
      const lines = new PageLines({ blob, page, isPlain: isPlain(mimeType), isMember: Boolean(member) });
      await lines.loadAround(spots[0]?.line ?? 1);
      const { blocks } = lines;
      const isByOcr = blocks.some(({ confidence }) => confidence !== undefined);
      const boxes = spots.map((spot) => spot.box ?? blockAt(blocks, spot)?.box).filter((box) => box !== undefined);
      const src = member ? "" : pictureOf(file, page);
      return [
        el("h3", {}, name),
        ...[...warnings, isByOcr ? BY_OCR : ""].filter(Boolean).map((warning) => note(warning, "warn")),
        ...(src ? [this.#drawn(src, name, [...new Set(boxes)], isCurrent)] : []),
        pageText(lines, spots),
      ];
    });
  }

  /** The text does not wait for it. @param {string} src @param {string} name @param {Box[]} boxes @param {() => boolean} isCurrent */
  #drawn(src, name, boxes, isCurrent) {
    const { element, drawn } = this.#picture.draw(src, name, boxes);
    element.classList.toggle("awaited", boxes.length > 0);
    void drawn.then(() => {
      element.classList.remove("awaited");
      if (isCurrent()) this.#reveal();
    });
    return element;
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
}
