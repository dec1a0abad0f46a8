// The user's files, and the space that they take.

import * as api from "./api.js";
import { confirmDeletion } from "./dialogs.js";
import { el, find, iconButton } from "./dom.js";
import { badge, fileName } from "./file-card.js";
import { formatDay, formatSize } from "./format.js";
import { showProblem } from "./problem.js";
import { chatLink } from "./routes.js";
import { session } from "./session.js";
import { tellTabs } from "./tabs.js";
import { showUsage } from "./usage.js";

/** @import { Holding } from "./types.js" */

export class FilesPage {
  #list = find("ul", "holdings");
  #more = find("button", "more-files");
  #space = find("p", "space");

  /** @param {boolean} isShown */
  show(isShown) {
    find("div", "files-page").hidden = !isShown;
    if (!isShown) return;
    find("div", "scroller").scrollTop = 0;
    showUsage().catch(showProblem);
    if (session.isOnPds) this.#space.textContent = "Your files are on your PDS, which manages their space.";
    else this.#load(0).catch(showProblem);
  }

  /** Loads the first page, or adds the page at `from`. @param {number} from */
  async #load(from) {
    const { files, cursor, usedBytes, quotaBytes } = await api.files(from);
    this.#space.textContent = `${formatSize(usedBytes)}${quotaBytes ? ` of ${formatSize(quotaBytes)}` : ""} used`;
    Object.assign(find("progress", "quota"), { hidden: !quotaBytes, max: quotaBytes || 1, value: usedBytes });
    const rows = files.map((file) => this.#row(file));
    this.#list.replaceChildren(...[...this.#list.children].slice(0, from), ...rows);
    if (from) rows[0]?.querySelector("button")?.focus();
    this.#more.hidden = !cursor;
    this.#more.onclick = () => this.#load(cursor ?? 0).catch(showProblem);
  }

  /** @param {Holding} file */
  #row(file) {
    const { name, size, createdAt, chats, isUsedElsewhere } = file;
    const uses = el("span", { className: "detail uses" });
    for (const { skey, title } of chats)
      uses.append(el("a", { href: chatLink(skey), dir: "auto" }, title ?? "Untitled"));
    if (isUsedElsewhere) uses.append(el("span", {}, "Kept by another API"));
    if (!uses.hasChildNodes()) uses.append("In no conversation");
    const facts = el("span", { className: "detail" }, `${formatSize(size)} · ${formatDay(createdAt)}`);
    return el(
      "li",
      { className: "card" },
      badge(name),
      el("div", { className: "about" }, el("span", { className: "name" }, fileName(name)), facts, uses),
      iconButton("trash", `Delete ${name}`, () => this.#delete(file).catch(showProblem)),
    );
  }

  /** @param {Holding} file */
  async #delete({ cid, name, chats }) {
    const consequence =
      `“${name}” will be deleted everywhere that it is used, with all that was read from it. ` +
      "What a model wrote about it stays, and so do files that its code made.";
    if (!(await confirmDeletion("file", consequence))) return;
    await api.deleteFile(cid);
    for (const { skey } of chats) tellTabs({ type: "conversation", skey });
    await this.#load(0);
    this.#space.focus();
  }
}
