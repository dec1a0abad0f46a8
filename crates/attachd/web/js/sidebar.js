// The list of conversations, which is a drawer on a narrow screen.

import * as api from "./api.js";
import { confirmDeletion } from "./dialogs.js";
import { el, find, iconButton } from "./dom.js";
import { formatDay } from "./format.js";
import { hasStatus } from "./http.js";
import { showProblem } from "./problem.js";
import { chatLink } from "./routes.js";

/** @import { Listed } from "./types.js" */

const TYPING_MS = 250;

/** @param {boolean} open */
function setDrawer(open) {
  const menu = find("button", "menu");
  if (menu.ariaExpanded === String(open)) return;
  menu.ariaExpanded = String(open);
  find("div", "app").classList.toggle("drawer-open", open);
  find("main", "main").inert = open;
  (open ? find("a", "new") : menu).focus();
}

export class Sidebar {
  #list = find("div", "conversations");
  #older = find("button", "older");
  #search = find("input", "search");
  /** @type {Listed[]} */
  #conversations = [];
  /** @type {string | undefined} */
  #selected;
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;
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
    let typing = 0;
    this.#search.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.refresh().catch(showProblem), TYPING_MS);
    };
  }

  /** Loads the last used, or adds the page at `cursor`. */
  async refresh(cursor = "") {
    const turn = ++this.#turn;
    const page = await api.conversations(this.#search.value.trim(), cursor);
    if (turn !== this.#turn) return;
    this.#conversations = [...(cursor ? this.#conversations : []), ...page.conversations];
    this.#draw();
    if (cursor) this.#link(page.conversations[0]?.skey)?.focus();
    this.#older.hidden = !page.cursor;
    this.#older.onclick = () => this.refresh(page.cursor).catch(showProblem);
  }

  /** Marks a conversation as the open one. @param {string | undefined} skey */
  select(skey) {
    this.#link(this.#selected)?.removeAttribute("aria-current");
    this.#selected = skey;
    this.#link(skey)?.setAttribute("aria-current", "page");
  }

  /** @param {string | undefined} skey */
  #link(skey) {
    return [...this.#list.querySelectorAll("a")].find((link) => skey && link.hash === chatLink(skey));
  }

  #draw() {
    const focused = document.activeElement?.closest("li")?.dataset.skey;
    /** @type {Map<string, HTMLElement>} */
    const days = new Map();
    for (const conversation of this.#conversations) {
      const day = formatDay(conversation.updatedAt);
      const rows = days.get(day) ?? el("ul");
      rows.append(this.#row(conversation));
      days.set(day, rows);
    }
    this.#list.replaceChildren(...[...days].flatMap(([day, rows]) => [el("h2", {}, day), rows]));
    const none = this.#search.value.trim() ? "Nothing found" : "No conversations yet";
    if (days.size === 0) this.#list.append(el("p", { className: "muted" }, none));
    this.select(this.#selected);
    this.#link(focused)?.focus();
  }

  /** @param {Listed} conversation */
  #row({ skey, title: given, isShared }) {
    const title = given ?? "Untitled";
    const link = el("a", { href: chatLink(skey), className: "clip", title, dir: "auto" }, title);
    const remove = iconButton("trash", `Delete ${title}`, () => this.#delete(skey, title).catch(showProblem));
    const mark = isShared ? el("span", { className: "muted small" }, "Shared") : undefined;
    const row = el("li", {}, link, mark, remove);
    row.dataset.skey = skey;
    return row;
  }

  /** @param {string} skey @param {string} title */
  async #delete(skey, title) {
    if (!(await confirmDeletion("conversation", `“${title}” will be deleted.`))) return;
    await api.deleteConversation(api.baseOf(skey)).catch((error) => hasStatus(error, 404) || Promise.reject(error));
    this.#conversations = this.#conversations.filter((conversation) => conversation.skey !== skey);
    this.#draw();
    find("a", "new").focus();
    this.#onDeleted(skey);
  }
}
