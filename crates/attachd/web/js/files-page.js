// The user's files, and the space that they take.

import * as api from "./api.js";
import { confirmDeletion } from "./dialogs.js";
import { el, find, iconButton } from "./dom.js";
import { unsentCids } from "./draft.js";
import { badge, openingName } from "./file-card.js";
import { formatDay, formatSize } from "./format.js";
import { KeptRows } from "./kept-rows.js";
import { clearProblem, showProblem } from "./problem.js";
import { chatLink } from "./routes.js";
import { session } from "./session.js";
import { tellTabs } from "./tabs.js";
import { showUsage } from "./usage.js";

/** @import { Pane } from "./pane.js" */
/** @import { Named } from "./reference.js" */
/** @import { Holding } from "./types.js" */

export class FilesPage {
  #element = find("div", "files-page");
  #list = find("ul", "holdings");
  #more = find("button", "more-files");
  #space = find("p", "space");
  /** How many of the server's pages are shown. */
  #pages = 1;
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;
  /** @type {KeptRows<Holding & { isUnsent: boolean }>} */
  #rows = new KeptRows(this.#list, (file) => this.#row(file));
  #pane;
  #onAsk;

  /** @param {Pane} pane @param {(named: Named) => void} onAsk */
  constructor(pane, onAsk) {
    this.#onAsk = onAsk;
    this.#pane = pane;
    this.#more.onclick = () => this.#showMore().catch(showProblem);
  }

  /** @param {boolean} isShown */
  show(isShown) {
    this.#element.hidden = !isShown;
    this.#pages = 1;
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
    this.#rows.draw(files.map((file) => ({ ...file, isUnsent: unsent.includes(file.cid) })));
  }

  async #showMore() {
    const before = this.#list.childElementCount;
    this.#pages++;
    await this.refresh();
    this.#list.children[before]?.querySelector("button")?.focus();
  }

  /** @param {Holding & { isUnsent: boolean }} file */
  #row(file) {
    const { fileId, name, size, createdAt, chats, isUsedElsewhere, isUnsent } = file;
    const uses = el("span", { className: "detail uses" });
    for (const { skey, title } of chats)
      uses.append(el("a", { href: chatLink(skey), dir: "auto" }, title ?? "Untitled"));
    if (isUnsent) uses.append(el("span", {}, "In a message that is not sent yet"));
    if (isUsedElsewhere) uses.append(el("span", {}, "In a collection, or kept by another API"));
    if (!uses.hasChildNodes()) uses.append("In no conversation");
    const facts = el("span", { className: "detail" }, `${formatSize(size)} · ${formatDay(createdAt)}`);
    const title = openingName(name, () => this.#pane.openStored(file));
    return el(
      "li",
      { className: "card" },
      badge(name),
      el("div", { className: "about" }, title, facts, uses),
      iconButton("clip", `Attach ${name} to a new conversation`, () => this.#onAsk({ kind: "file", id: fileId, name })),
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
