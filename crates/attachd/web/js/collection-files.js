// The open collection's files, a page at a time, each with how its reading went.

import * as api from "./api.js";
import { confirmDeletion } from "./dialogs.js";
import { el, find, iconButton, onTyped, setText } from "./dom.js";
import { badge, openingName } from "./file-card.js";
import { counted, formatSize, leftOut } from "./format.js";
import { KeptRows } from "./kept-rows.js";
import { showProblem } from "./problem.js";

/** @import { Collection } from "./collection.js" */
/** @import { Pane } from "./pane.js" */
/** @import { Item } from "./types.js" */

const PAGE = 50;

/** @param {Item} item */
function statusOf({ status, error, pages = 1 }) {
  const ready = pages > 1 ? `Ready, ${counted(pages, "page")}` : "Ready";
  return { ready, waiting: "Waiting to be read…", failed: `Not read: ${error}`, cancelled: "Cancelled" }[status];
}

export class CollectionFiles {
  #name = find("input", "items-name");
  #status = find("select", "items-status");
  #previous = find("button", "items-previous");
  #next = find("button", "items-next");
  /** @type {KeptRows<Item>} */
  #rows = new KeptRows(find("ul", "items"), (item) => this.#row(item));
  /** @type {Collection | undefined} */
  #collection;
  /** The cursor of each page up to the one shown. */
  #cursors = [""];
  /** @type {string | undefined} */
  #nextCursor;
  /** Counts loads, so that a late answer is not shown. */
  #turn = 0;
  #pane;
  #onChanged;

  /** @param {Pane} pane @param {() => void} onChanged */
  constructor(pane, onChanged) {
    this.#pane = pane;
    this.#onChanged = onChanged;
    onTyped(this.#name, () => this.#turnTo([""]));
    this.#status.onchange = () => this.#turnTo([""]);
    this.#previous.onclick = () => this.#cursors.length > 1 && this.#turnTo(this.#cursors.slice(0, -1));
    this.#next.onclick = () => this.#nextCursor && this.#turnTo([...this.#cursors, this.#nextCursor]);
  }

  /** @param {Collection | undefined} collection */
  show(collection) {
    this.#collection = collection;
    this.#turn++;
    this.#cursors = [""];
    this.#name.value = this.#status.value = "";
    this.#rows.draw([]);
    setText(find("span", "items-range"), "");
  }

  async refresh() {
    if (!this.#collection?.facts) return;
    const turn = ++this.#turn;
    const wanted = { q: this.#name.value.trim(), status: this.#status.value, cursor: this.#cursors.at(-1) ?? "" };
    const { files, cursor } = await api.items(this.#collection.id, { ...wanted, limit: PAGE });
    if (turn !== this.#turn) return;
    const pagesBefore = this.#cursors.length - 1;
    if (!files.length && pagesBefore) return this.#turnTo(this.#cursors.slice(0, -1));
    this.#nextCursor = cursor;
    this.#rows.draw(files);
    const [first, last] = [1, files.length].map((place) => (pagesBefore * PAGE + place).toLocaleString());
    setText(find("span", "items-range"), files.length ? `${first}–${last}` : "No files");
    this.#previous.ariaDisabled = String(!pagesBefore);
    this.#next.ariaDisabled = String(!cursor);
  }

  /** @param {string[]} cursors */
  #turnTo(cursors) {
    this.#cursors = cursors;
    this.#nextCursor = undefined;
    this.refresh().catch(showProblem);
  }

  /** @param {Item} item */
  #row(item) {
    const { path, size, status, omissions = [] } = item;
    const about = el(
      "div",
      { className: "about" },
      openingName(path, () => this.#pane.openStored({ fileId: item.fileId, name: path })),
      el("span", { className: "detail" }, `${formatSize(size)} · ${statusOf(item)}`),
      el("span", { className: "detail omissions", role: "note" }, omissions.map(leftOut).join("\n")),
    );
    const row = el("li", { className: "card" }, badge(path), about);
    row.dataset.state = status;
    if (!this.#collection?.isOwn) return row;
    if (status === "failed" || status === "cancelled") {
      row.append(iconButton("retry", `Read ${path} again`, () => this.#retry(item).catch(showProblem)));
    }
    row.append(iconButton("trash", `Remove ${path}`, () => this.#remove(item).catch(showProblem)));
    return row;
  }

  /** @param {Item} item */
  async #retry({ fileId }) {
    await api.retryItem(this.#collection?.id ?? "", fileId);
    this.#changed();
  }

  /** @param {Item} item */
  async #remove({ fileId, path }) {
    const id = this.#collection?.id ?? "";
    const consequence = `“${path}” will leave the collection, and be deleted unless something else has it.`;
    if (!(await confirmDeletion("file", consequence))) return;
    await api.removeItem(id, fileId);
    this.#changed();
  }

  /** The button that was pressed goes away. */
  #changed() {
    find("ul", "items").focus({ preventScroll: true });
    this.#onChanged();
  }
}
