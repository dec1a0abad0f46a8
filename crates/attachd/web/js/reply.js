// One reply, drawn from its record as that grows.

import { copyButton } from "./code-block.js";
import { el, icon, linkButton, newTab, note, setChildren } from "./dom.js";
import { claimsIn, summingLine } from "./evidence.js";
import { madeFile, sentFile } from "./file-card.js";
import { givenList } from "./given.js";
import { Markdown } from "./markdown.js";
import { drawNotices } from "./notices.js";
import { ToolCall } from "./tool-call.js";

/** @import { MessageContext } from "./thread.js" */
/** @import { Message, Part } from "./types.js" */
/** @typedef {{ type: string, element?: HTMLElement, markdown?: Markdown }} PartView */

/** @param {Part} part */
const isText = (part) => part.$type.endsWith("#textPart");

export class Reply {
  element = el("article", { className: "reply", ariaLabel: "Reply", tabIndex: -1 });
  #parts = el("div", { className: "stack" });
  #ending = el("div", { className: "stack" });
  /** @type {PartView[]} */
  #views = [];
  /** @type {Map<string | undefined, ToolCall>} */
  #calls = new Map();
  /** @type {Message | undefined} */
  #message;
  #context;

  /** @param {MessageContext} context */
  constructor(context) {
    this.#context = context;
    this.element.append(this.#parts, this.#ending);
  }

  /** @param {Message} message */
  draw(message) {
    if (message === this.#message) return;
    this.#message = message;
    const { content, citations = [], checks = [], notices = [], status = "complete" } = message;
    const claims = content.parts.map(({ text = "" }, index) =>
      claimsIn(
        text,
        checks.filter(({ part }) => part === index),
      ),
    );
    this.#views = content.parts.map((part, index) => {
      const known = this.#views[index];
      const view = known?.type === part.$type ? known : { type: part.$type, ...this.#view(part) };
      view.markdown?.set(
        part.text ?? "",
        citations.filter((citation) => citation.part === index),
        claims[index],
      );
      return view;
    });
    setChildren(
      this.#parts,
      this.#views.flatMap((view) => view.element ?? []),
    );
    const readAll = status === "pending" ? undefined : this.#retry(true);
    this.#ending.replaceChildren(
      ...(checks.length ? [summingLine(claims.flat())] : []),
      ...drawNotices(notices, readAll),
    );
    this.element.ariaBusy = String(status === "pending");
    if (status !== "pending") this.#end(message);
  }

  /** A quick reply puts its own button under the second click of a double click. @param {boolean} readsAll */
  #retry(readsAll) {
    const { retry } = this.#context;
    return retry && ((/** @type {MouseEvent} */ event) => event.detail < 2 && retry(readsAll));
  }

  /** @param {Part} part @returns {Omit<PartView, "type">} */
  #view(part) {
    const file = sentFile(this.#context.base, part);
    if (file) return { element: madeFile(file, this.#context.open) };
    if (isText(part)) {
      const markdown = new Markdown(this.#context);
      return { element: markdown.element, markdown };
    }
    if (part.text) {
      const summary = el("summary", {}, icon("chevron"), "Reasoning");
      const thought = el("div", { className: "verbatim muted", dir: "auto" }, part.text);
      return { element: el("details", { className: "tool" }, summary, thought) };
    }
    if (part.url && /^https?:\/\//i.test(part.url)) {
      return { element: el("div", {}, "Source: ", el("a", newTab(part.url), part.title || part.url)) };
    }
    if (part.tool !== undefined) {
      const call = new ToolCall(part);
      this.#calls.set(part.callId, call);
      return { element: call.element };
    }
    if (part.callId) this.#calls.get(part.callId)?.finish(part);
    return {};
  }

  /** @param {Message} message */
  #end({ content, status, error, model, given }) {
    for (const call of this.#calls.values()) call.abandon();
    // An image may have failed to load in mid-reply.
    for (const image of this.#parts.querySelectorAll("img")) {
      if (image.complete && !image.naturalWidth) image.setAttribute("src", image.src);
    }
    if (status === "error") this.#ending.append(note(error ?? "The reply failed.", "bad"));
    if (given?.length) this.#ending.append(givenList(given, this.#context.open));
    const whole = content.parts
      .filter(isText)
      .map(({ text }) => text)
      .join("\n\n");
    const facts = [model?.id, status === "cancelled" && "Stopped"].filter(Boolean).join(" · ");
    const { versions } = this.#context;
    const retry = this.#retry(false);
    const again = retry && Object.assign(linkButton("Try again", retry), { title: "With the model chosen above" });
    this.#ending.append(
      el("footer", {}, versions, el("span", {}, facts), whole && copyButton(() => whole, "reply"), again),
    );
  }
}
