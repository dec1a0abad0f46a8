// One message of the user.

import { directionOf, el, icon, iconButton, linkButton } from "./dom.js";
import { editForm, keptEdit } from "./edit-form.js";
import { collectionCard, fileCard, sentFile } from "./file-card.js";
import { formatSize } from "./format.js";

/** @import { Edit } from "./edit-form.js" */
/** @import { MessageContext } from "./thread.js" */
/** @import { Message, Part, Place, SentFile } from "./types.js" */

const FOLD_CHARACTERS = 1500;
const FOLD_LINES = 15;
const FOLD_FILES = 4;

/** Many files are one line, whose cards are made when it is unfolded. @param {SentFile[]} files @param {(place: Place) => void} open */
function fileCards(files, open) {
  const cards = () => el("div", { className: "cards" }, ...files.map((file) => fileCard(file, open)));
  if (files.length <= FOLD_FILES) return cards();
  const size = formatSize(files.reduce((sum, file) => sum + file.size, 0));
  const names = files.slice(0, FOLD_FILES).map(({ name }) => name);
  const words = el("span", { className: "clip" }, `${files.length} files · ${size} · ${names.join(", ")}, …`);
  const folded = el("details", { className: "tool many-files" }, el("summary", {}, icon("chevron"), words));
  folded.addEventListener("toggle", () => folded.append(cards()), { once: true });
  return folded;
}

/** @param {string} text */
function bubble(text) {
  const words = el("p", { className: "bubble verbatim", dir: directionOf(text) }, text);
  if (text.length <= FOLD_CHARACTERS && text.split("\n").length <= FOLD_LINES) return [words];
  const toggle = linkButton("Show all", () => {
    const isFolded = words.classList.toggle("folded");
    toggle.textContent = isFolded ? "Show all" : "Show less";
    toggle.ariaExpanded = String(!isFolded);
  });
  words.classList.add("folded");
  toggle.ariaExpanded = "false";
  return [words, toggle];
}

export class Question {
  element = el("article", { className: "question", ariaLabel: "Your message", tabIndex: -1 });
  /** @type {Message | undefined} */
  #message;
  #context;

  /** @param {MessageContext} context */
  constructor(context) {
    this.#context = context;
    if (!context.resend) this.element.ariaLabel = "Message";
  }

  /** @param {Message} message */
  draw(message) {
    if (message === this.#message) return;
    this.#message = message;
    const { base, open, versions, resend, remove } = this.#context;
    const { parts } = message.content;
    const text = parts.flatMap((part) => part.text ?? []).join("\n\n");
    const sent = parts.flatMap((part) => sentFile(base, part) ?? []);
    const files = parts.filter((part) => part.text === undefined);
    const edit =
      resend &&
      iconButton("edit", "Edit", () => {
        this.#edit(files, { text, removed: [] });
        this.element.querySelector("textarea")?.focus();
      });
    const said = el(
      "div",
      { className: "said" },
      el("footer", {}, versions, edit, remove && iconButton("trash", "Delete message", remove)),
      el("div", {}, ...(text ? bubble(text) : [])),
    );
    const collections = parts.flatMap(({ id, name }) => (id ? [collectionCard({ id, name }, "Collection")] : []));
    this.element.replaceChildren(el("div", { className: "cards" }, ...collections), fileCards(sent, open), said);
    const unfinished = resend && keptEdit(this.#context);
    if (unfinished) this.#edit(files, unfinished);
  }

  /** @param {Part[]} files @param {Edit} edit */
  #edit(files, edit) {
    const shown = [...this.element.children];
    const close = () => {
      this.element.replaceChildren(...shown);
      /** @type {HTMLElement | null} */ (this.element.querySelector("footer > button"))?.focus();
    };
    this.element.replaceChildren(editForm(this.#context, files, edit, close));
  }
}
