// The list of conversations, which is a drawer on a narrow screen.

import * as api from "./api.js";
import { el, find, iconButton } from "./dom.js";
import { showProblem } from "./problem.js";

/** @import { Conversation } from "./types.js" */

/** @param {boolean} open */
function setDrawer(open) {
  const menu = find("button", "menu");
  if (menu.ariaExpanded === String(open)) return;
  menu.ariaExpanded = String(open);
  find("div", "app").classList.toggle("drawer-open", open);
  find("main", "main").inert = open;
  (open ? find("a", "new") : menu).focus();
}

/** @param {string} title @returns {Promise<boolean>} */
function confirmDeletion(title) {
  const dialog = find("dialog", "confirm");
  find("p", "confirm-text").textContent = `“${title}” will be deleted. This cannot be undone.`;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "delete")));
}

export class Sidebar {
  #list = find("ul", "conversations");
  #older = find("button", "older");
  /** @type {Conversation[]} */
  #conversations = [];
  /** @type {string | undefined} */
  #selected;
  #onDeleted;

  /** @param {(skey: string) => void} onDeleted */
  constructor(onDeleted) {
    this.#onDeleted = onDeleted;
    find("button", "menu").onclick = () => setDrawer(true);
    find("div", "scrim").onclick = () => setDrawer(false);
    matchMedia("(width <= 760px)").onchange = () => setDrawer(false);
    const sidebar = find("nav", "sidebar");
    sidebar.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("a")) setDrawer(false);
    };
    sidebar.onkeydown = ({ key }) => {
      if (key === "Escape") setDrawer(false);
    };
  }

  /** Loads the newest page, or adds the page at `cursor`. */
  async refresh(cursor = "") {
    const page = await api.conversations(cursor);
    this.#conversations = [...(cursor ? this.#conversations : []), ...page.conversations];
    this.#older.hidden = !page.cursor;
    this.#older.onclick = () => {
      this.#older.hidden = true;
      this.refresh(page.cursor).catch((error) => {
        this.#older.hidden = false;
        showProblem(error);
      });
    };
    this.#draw();
  }

  /** Marks a conversation as the open one, and returns it if it is listed. @param {string | undefined} skey */
  select(skey) {
    this.#selected = skey;
    this.#draw();
    return this.#conversations.find((conversation) => conversation.skey === skey);
  }

  #draw() {
    const rows = this.#conversations.map(({ skey, title: given }) => {
      const title = given ?? "Untitled";
      const ariaCurrent = skey === this.#selected ? "page" : null;
      const link = el("a", { href: `#/c/${skey}`, className: "clip", title, ariaCurrent }, title);
      return el(
        "li",
        {},
        link,
        iconButton("trash", `Delete ${title}`, () => this.#delete(skey, title).catch(showProblem)),
      );
    });
    this.#list.replaceChildren(...rows);
  }

  /** @param {string} skey @param {string} title */
  async #delete(skey, title) {
    if (!(await confirmDeletion(title))) return;
    await api.deleteConversation(skey);
    this.#conversations = this.#conversations.filter((conversation) => conversation.skey !== skey);
    this.#draw();
    find("a", "new").focus();
    this.#onDeleted(skey);
  }
}
