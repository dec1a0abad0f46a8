// The list of conversations, which is a drawer on a narrow screen.

import * as api from "./api.js";
import { confirmDeletion } from "./dialogs.js";
import { el, find, iconButton, onTyped } from "./dom.js";
import { formatDay } from "./format.js";
import { hasStatus } from "./http.js";
import { showProblem } from "./problem.js";
import { chatLink } from "./routes.js";

/** @import { Listed } from "./types.js" */

const PAGE = 50;
const MOST_AT_ONCE = 200;

/** @param {boolean} open */
function setDrawer(open) {
  const menu = find("button", "menu");
  if (menu.ariaExpanded === String(open)) return;
  menu.ariaExpanded = String(open);
  find("div", "app").classList.toggle("drawer-open", open);
  find("main", "main").inert = open;
  (open ? find("a", "new") : menu).focus();
}

/** An open drawer would cover it. @param {unknown} error */
function showBeside(error) {
  setDrawer(false);
  showProblem(error);
}

export class Sidebar {
  #list = find("div", "conversations");
  #older = find("button", "older");
  #search = find("input", "search");
  /** @type {Listed[]} */
  #conversations = [];
  #wanted = PAGE;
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
    this.#older.onclick = () => this.#showOlder().catch(showBeside);
    this.#list.onkeydown = (event) => this.#move(event);
    this.#list.addEventListener("focusin", () => this.#setTabStop(document.activeElement?.closest("li")));
    onTyped(this.#search, () => {
      this.#wanted = PAGE;
      this.refresh().catch(showBeside);
    });
  }

  /** Loads again as many as are wanted, the last used first. */
  async refresh() {
    const turn = ++this.#turn;
    /** @type {Listed[]} */
    const listed = [];
    let cursor = "";
    do {
      const limit = Math.min(this.#wanted - listed.length, MOST_AT_ONCE);
      const page = await api.conversations(this.#search.value.trim(), cursor, limit);
      if (turn !== this.#turn) return;
      listed.push(...page.conversations);
      cursor = page.cursor ?? "";
    } while (cursor && listed.length < this.#wanted);
    this.#conversations = listed;
    this.#draw();
    this.#older.hidden = !cursor;
  }

  async #showOlder() {
    const before = this.#conversations.length;
    this.#wanted = before + PAGE;
    await this.refresh();
    this.#link(this.#conversations[before]?.skey)?.focus();
  }

  /** Marks a conversation as the open one. @param {string | undefined} skey */
  select(skey) {
    this.#link(this.#selected)?.removeAttribute("aria-current");
    this.#selected = skey;
    this.#link(skey)?.setAttribute("aria-current", "page");
    this.#setTabStop((this.#link(skey) ?? this.#list.querySelector("a"))?.closest("li"));
  }

  /** Tab stops at one row, and the arrow keys reach the others. @param {Element | null | undefined} row */
  #setTabStop(row) {
    for (const control of this.#list.querySelectorAll("a, button")) {
      control.setAttribute("tabindex", row?.contains(control) ? "0" : "-1");
    }
  }

  /** @param {KeyboardEvent} event */
  #move(event) {
    const links = [...this.#list.querySelectorAll("a")];
    const at = links.findIndex((link) => link.closest("li")?.contains(document.activeElement));
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    links[to]?.focus();
  }

  /** @param {string | undefined} skey */
  #link(skey) {
    return [...this.#list.querySelectorAll("a")].find((link) => skey && link.closest("li")?.dataset.skey === skey);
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
  #row({ skey, title: given, isShared, foundIn }) {
    const title = given ?? "Untitled";
    const link = el("a", { href: chatLink(skey, foundIn), className: "clip", title, dir: "auto" }, title);
    const remove = iconButton("trash", `Delete ${title}`, () => this.#delete(skey, title).catch(showBeside));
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
