// How a draft's stored file or collection looks.

import { el, iconButton, setText } from "./dom.js";
import { badge, collectionBadge, collectionName, openingName } from "./file-card.js";
import { leftOut } from "./format.js";

/** @import { Reference } from "./reference.js" */
/** @import { Model } from "./types.js" */

export class ReferenceCard {
  element = el("li", { className: "card" });
  #status = el("span", { className: "detail", role: "status" });
  #omissions = el("span", { className: "detail omissions", role: "note" });
  #reference;
  #retry;
  #remove;

  /** @param {Reference} reference @param {() => void} onRemove @param {() => void} onOpen */
  constructor(reference, onRemove, onOpen) {
    const { kind, name } = reference.saved;
    this.#reference = reference;
    this.#remove = iconButton("close", `Remove ${name}`, onRemove);
    this.#retry = iconButton("retry", `Retry ${name}`, () => {
      this.#remove.focus();
      void reference.verify();
    });
    const [tile, title] =
      kind === "file" ? [badge(name), openingName(name, onOpen)] : [collectionBadge(), collectionName(reference.saved)];
    const about = el("div", { className: "about" }, title, this.#status, this.#omissions);
    this.element.append(tile, about, this.#retry, this.#remove);
  }

  /** @param {Model} model @param {boolean} isLocked Whether it is on its way in a message. */
  draw(model, isLocked) {
    const { answer, detail } = this.#reference.saved;
    const problem = this.#reference.problem(model);
    this.element.dataset.state = problem ? "failed" : answer.part ? "ready" : "reading";
    setText(this.#status, problem?.message ?? detail ?? "Reading…");
    setText(this.#omissions, answer.omissions?.map(leftOut).join("\n") ?? "");
    this.#retry.hidden = !problem?.remedies.includes("retry");
    this.#remove.hidden = isLocked;
  }
}
