// One message of the user, and the form that edits it.

import { textPart } from "./api.js";
import { directionOf, el, icon, iconButton, linkButton } from "./dom.js";
import { tidy } from "./draft.js";
import { fileCard, sentFile } from "./file-card.js";
import { formatSize } from "./format.js";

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
    const edit = resend && iconButton("edit", "Edit", () => this.#edit(text, files));
    const said = el(
      "div",
      { className: "said" },
      el("footer", {}, versions, edit, remove && iconButton("trash", "Delete message", remove)),
      el("div", {}, ...(text ? bubble(text) : [])),
    );
    this.element.replaceChildren(fileCards(sent, open), said);
  }

  /** The files go again as the parts that they are, with no new upload. @param {string} text @param {Part[]} files */
  #edit(text, files) {
    const said = /** @type {HTMLElement} */ (this.element.lastElementChild);
    const box = el("textarea", { value: text, ariaLabel: "Edited text", dir: "auto", rows: 3 });
    const close = () => {
      form.replaceWith(said);
      /** @type {HTMLElement | null} */ (said.querySelector("footer > button"))?.focus();
    };
    const send = el("button", { className: "button primary" }, "Send again");
    const cancel = el("button", { type: "button", className: "button", onclick: close }, "Cancel");
    const form = el("form", { className: "edit" }, box, el("div", { className: "buttons" }, cancel, send));
    form.onsubmit = async (event) => {
      event.preventDefault();
      const parts = box.value.trim() ? [...files, textPart(tidy(box.value))] : files;
      if (await this.#context.resend?.(parts)) form.replaceWith(said);
    };
    box.onkeydown = (event) => {
      if (event.key === "Escape") close();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      form.requestSubmit();
    };
    said.replaceWith(form);
    box.focus();
  }
}
