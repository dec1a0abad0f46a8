// The user's files, and the space that they take.

import * as api from "./api.js";
import { confirmDeletion } from "./dialogs.js";
import { el, find, iconButton, linkButton } from "./dom.js";
import { unsentCids } from "./draft.js";
import { badge, fileName, sentFile } from "./file-card.js";
import { formatDay, formatSize } from "./format.js";
import { clearProblem, showProblem } from "./problem.js";
import { chatLink } from "./routes.js";
import { session } from "./session.js";
import { tellTabs } from "./tabs.js";
import { showUsage } from "./usage.js";

/** @import { Pane } from "./pane.js" */
/** @import { Holding } from "./types.js" */

const SHOWN_AS_IMAGE = /^image\/(png|jpeg|webp|gif)$/;

export class FilesPage {
  #element = find("div", "files-page");
  #list = find("ul", "holdings");
  #more = find("button", "more-files");
  #space = find("p", "space");
  /** How many of the server's pages are shown. */
  #pages = 1;
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;
  /** What the list was last drawn from. Drawing it again would lose the focus. */
  #drawn = "";
  #pane;

  /** @param {Pane} pane */
  constructor(pane) {
    this.#pane = pane;
    this.#more.onclick = () => this.#showMore().catch(showProblem);
  }

  /** @param {boolean} isShown */
  show(isShown) {
    this.#element.hidden = !isShown;
    if (!isShown) return;
    find("div", "scroller").scrollTop = 0;
    this.#pages = 1;
    this.refresh().catch(showProblem);
  }

  /** Loads again all that is shown. */
  async refresh() {
    if (this.#element.hidden) return;
    const turn = ++this.#turn;
    if (session.isOnPds) this.#space.textContent = "Your files are on your PDS, which manages their space.";
    await Promise.all([showUsage(), session.isOnPds || this.#load(turn)]);
    if (turn === this.#turn) clearProblem();
  }

  /** @param {number} turn */
  async #load(turn) {
    let page = await api.files(0);
    const { files, usedBytes, quotaBytes } = page;
    for (let count = 1; count < this.#pages && page.cursor; count++) {
      page = await api.files(page.cursor);
      files.push(...page.files);
    }
    if (turn !== this.#turn) return;
    this.#space.textContent = `${formatSize(usedBytes)}${quotaBytes ? ` of ${formatSize(quotaBytes)}` : ""} used`;
    Object.assign(find("progress", "quota"), { hidden: !quotaBytes, max: quotaBytes || 1, value: usedBytes });
    this.#more.hidden = !page.cursor;
    const unsent = unsentCids();
    const drawn = JSON.stringify([files, unsent]);
    if (drawn !== this.#drawn) this.#list.replaceChildren(...files.map((it) => this.#row(it, unsent.includes(it.cid))));
    this.#drawn = drawn;
  }

  async #showMore() {
    const before = this.#list.childElementCount;
    this.#pages++;
    await this.refresh();
    this.#list.children[before]?.querySelector("button")?.focus();
  }

  /** @param {Holding} file @param {boolean} isUnsent */
  #row(file, isUnsent) {
    const { cid, name, mimeType, size, createdAt, chats, isUsedElsewhere } = file;
    const uses = el("span", { className: "detail uses" });
    for (const { skey, title } of chats)
      uses.append(el("a", { href: chatLink(skey), dir: "auto" }, title ?? "Untitled"));
    if (isUnsent) uses.append(el("span", {}, "In a message that is not sent yet"));
    if (isUsedElsewhere) uses.append(el("span", {}, "Kept by another API"));
    if (!uses.hasChildNodes()) uses.append("In no conversation");
    const facts = el("span", { className: "detail" }, `${formatSize(size)} · ${formatDay(createdAt)}`);
    // The server shows a file only through a conversation that has it.
    if (chats.length) {
      const base = api.baseOf(chats[0].skey);
      const blob = { ref: { $link: cid }, mimeType, size };
      const sent = sentFile(base, { $type: "", name, [SHOWN_AS_IMAGE.test(mimeType) ? "image" : "file"]: blob });
      const open = linkButton("Open", () => this.#pane.open(base, { name, cid }, { sent }));
      facts.append(" · ", Object.assign(open, { ariaLabel: `Open ${name}` }));
    }
    return el(
      "li",
      { className: "card" },
      badge(name),
      el("div", { className: "about" }, el("span", { className: "name" }, fileName(name)), facts, uses),
      iconButton("trash", `Delete ${name}`, () => this.#delete(file).catch(showProblem)),
    );
  }

  /** @param {Holding} file */
  async #delete({ cid, name }) {
    const consequence =
      `“${name}” will be deleted everywhere that it is used, with all that was read from it. ` +
      "What a model wrote about it stays, and so do files that its code made.";
    if (!(await confirmDeletion("file", consequence))) return;
    await api.deleteFile(cid);
    tellTabs({ type: "files" });
    await this.refresh();
    this.#space.focus();
  }
}
