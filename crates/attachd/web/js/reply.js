// One reply, built from stream events or from its stored record.

import { copyButton } from "./code-block.js";
import { el, note } from "./dom.js";
import { figure, fileCard, sentFile } from "./file-card.js";
import { Markdown } from "./markdown.js";
import { ToolCall } from "./tool-call.js";

/** @import { Message, Part, ReplyEvent, SentFile } from "./types.js" */

const REDRAW_MS = 50;
/** The one notice that is true only until the next event. */
const WAITING = "provider_waiting";

export class Reply {
  element = el("article", { className: "reply", ariaLabel: "Reply", ariaBusy: "true" });
  #notices = el("div", { className: "stack" });
  #parts = el("div", { className: "stack" });
  /** @type {Map<number, { text: string, view: Markdown }>} */
  #texts = new Map();
  /** @type {Map<string | undefined, ToolCall>} */
  #calls = new Map();
  /** @type {HTMLElement | undefined} */
  #waiting;
  #redrawDue = false;
  #skey;
  #files;
  #model;

  /** @param {string} skey @param {SentFile[]} files The conversation's so far. It adds its own. @param {Message} record */
  constructor(skey, files, { content, notices = [], status = "complete", error, model }) {
    this.#skey = skey;
    this.#files = files;
    this.#model = model?.id;
    this.element.append(this.#notices, this.#parts);
    if (status === "pending") return;
    content.parts.forEach((part, index) => this.#addPart(index, part));
    for (const notice of notices) this.apply({ type: "notice", ...notice });
    this.#end(status, error);
  }

  reset() {
    this.#waiting?.remove();
    this.#texts.clear();
    this.#calls.clear();
    this.#notices.replaceChildren();
    this.#parts.replaceChildren();
  }

  /** @param {ReplyEvent} event */
  apply(event) {
    this.#waiting?.remove();
    if (event.type === "part") this.#addPart(event.index, event.part);
    else if (event.type === "notice" && event.code === WAITING) {
      this.#waiting = this.element.appendChild(note(event.message, "warn"));
    } else if (event.type === "notice") this.#notices.append(note(event.message, "warn"));
    else if (event.type === "status") {
      this.#end(event.status, event.error);
      this.#retryImages();
    } else {
      this.#text(event.index).text += event.text;
      if (this.#redrawDue) return;
      this.#redrawDue = true;
      setTimeout(() => {
        this.#redrawDue = false;
        this.#drawLastText();
      }, REDRAW_MS);
    }
  }

  /** Gives an image that failed to load in mid-reply another try. */
  #retryImages() {
    for (const image of this.element.querySelectorAll("img")) {
      image.decode().catch(() => image.setAttribute("src", image.src));
    }
  }

  /** Only the last text can still grow. */
  #drawLastText() {
    const last = [...this.#texts.values()].at(-1);
    last?.view.set(last.text);
  }

  /** @param {number} index */
  #text(index) {
    let entry = this.#texts.get(index);
    if (!entry) {
      entry = { text: "", view: new Markdown(this.#files) };
      this.#texts.set(index, entry);
      this.#parts.append(entry.view.element);
    }
    return entry;
  }

  /** @param {number} index @param {Part} part */
  #addPart(index, part) {
    const file = sentFile(this.#skey, part);
    if (file) {
      this.#files.push(file);
      this.#parts.append(file.kind === "image" ? figure(file) : fileCard(file));
    } else if (part.text !== undefined) {
      const entry = this.#text(index);
      entry.text = part.text;
      entry.view.set(part.text);
    } else if (part.tool !== undefined) {
      const call = new ToolCall(part);
      this.#calls.set(part.callId, call);
      this.#parts.append(call.element);
    } else {
      this.#calls.get(part.callId)?.finish(part);
    }
  }

  /** @param {string} status @param {string} [error] */
  #end(status, error) {
    const texts = [...this.#texts.values()];
    for (const { text, view } of texts) view.set(text);
    this.element.ariaBusy = "false";
    if (status === "error") this.element.append(note(error ?? "The reply failed.", "bad"));
    const whole = texts.map(({ text }) => text).join("\n\n");
    const facts = [this.#model, status === "cancelled" && "Stopped"].filter(Boolean).join(" · ");
    this.element.append(el("footer", {}, el("span", {}, facts), whole && copyButton(() => whole, "reply")));
  }
}
