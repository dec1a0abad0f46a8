// The message box: a view of the open conversation's draft.

import { find, setChildren, setText } from "./dom.js";
import { clearProblem, showProblem } from "./problem.js";
import { ReferenceCard } from "./reference-card.js";
import { Reference } from "./reference.js";
import { session } from "./session.js";
import { StoredPicker } from "./stored-picker.js";
import { UploadCard } from "./upload-card.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Attached, Draft } from "./draft.js" */
/** @import { ModelPicker } from "./model-picker.js" */
/** @import { Pane } from "./pane.js" */
/** @import { Named } from "./reference.js" */

/** Dense text, such as figures, has about this many bytes to a token. */
const BYTES_PER_TOKEN = 1.5;
const MOST_TEXT_BYTES = 500_000;
const MOST_QUESTION_CHARACTERS = 500;

/** A model is told not to follow what a file says, so the ends of a long text stay the message. @param {string} text */
function likelyQuestion(text) {
  const paragraphs = text.trim().split(/\n\s*\n/);
  const ends = new Set(paragraphs.length > 1 ? [paragraphs[0], paragraphs.at(-1) ?? ""] : []);
  return [...ends].filter((paragraph) => paragraph.length <= MOST_QUESTION_CHARACTERS).join("\n\n");
}

export class Composer {
  #text = find("textarea", "text");
  #sendButton = find("button", "send");
  #stopButton = find("button", "stop");
  /** @type {WeakMap<Attached, UploadCard | ReferenceCard>} */
  #cards = new WeakMap();
  /** @type {Draft | undefined} */
  #draft;
  /** @type {Conversation | undefined} */
  #conversation;
  #showing = new AbortController();
  #picker;
  #pane;

  /** @param {ModelPicker} picker @param {Pane} pane */
  constructor(picker, pane) {
    this.#picker = picker;
    this.#pane = pane;
    const stored = new StoredPicker((named) => this.refer(named));
    Object.assign(find("button", "attach-stored"), { hidden: session.isOnPds, onclick: () => stored.show() });
    this.#stopButton.onclick = ({ detail }) => {
      // Stop takes Send's place, and so gets the second click of a double click.
      if (detail < 2) this.#conversation?.stop().catch(showProblem);
      this.#text.focus();
    };
    this.#text.oninput = () => this.#draft?.write(this.#text.value);
    this.#text.onpaste = (event) => {
      const pasted = event.clipboardData?.getData("text/plain") ?? "";
      const { value, selectionStart, selectionEnd } = this.#text;
      if (!pasted || !this.#isTooLong(value.slice(0, selectionStart) + pasted + value.slice(selectionEnd))) return;
      event.preventDefault();
      this.#attachText(pasted);
    };
    this.#text.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#submit();
    };
    find("form", "composer").onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
      this.#text.focus();
    };
    find("button", "recall").onclick = () => {
      this.#draft?.recall();
      this.#text.focus();
    };
    picker.addEventListener("change", () => this.#draw());
  }

  /** @param {File[]} files */
  attach(files) {
    for (const file of files) this.#draft?.attach(file);
    this.#showLast();
  }

  /** @param {Named} named */
  refer(named) {
    this.#draft?.refer(named);
    this.#showLast();
  }

  #showLast() {
    find("ul", "tray").lastElementChild?.scrollIntoView({ block: "nearest" });
    this.#text.focus();
  }

  /** @param {Draft | undefined} draft None hides the box. @param {Conversation | undefined} conversation */
  show(draft, conversation) {
    this.#showing.abort();
    this.#showing = new AbortController();
    this.#draft = draft;
    this.#conversation = conversation;
    for (const source of [draft, conversation]) {
      source?.addEventListener("change", () => this.#draw(), { signal: this.#showing.signal });
    }
    this.#draw();
    this.focus();
  }

  /** On a touch screen, focus would bring up the keyboard. */
  focus() {
    if (!matchMedia("(pointer: coarse)").matches) this.#text.focus();
  }

  get #isReplying() {
    return Boolean(this.#conversation?.pending.length);
  }

  /** Whether it might not fit the model. @param {string} text */
  #isTooLong(text) {
    return new Blob([text]).size > Math.min(this.#picker.current.contextTokens * BYTES_PER_TOKEN, MOST_TEXT_BYTES);
  }

  /** Of a file, the model can get passages. @param {string} text */
  #attachText(text) {
    this.#draft?.attach(new File([text], "pasted-text.txt", { type: "text/plain" }));
  }

  #submit() {
    const draft = this.#draft;
    if (!draft || draft.outgoing || this.#isReplying) return;
    clearProblem();
    if (this.#isTooLong(draft.text)) {
      this.#attachText(draft.text);
      draft.write(likelyQuestion(draft.text));
    }
    draft.submit(this.#picker.current);
  }

  /** @param {Attached} attached */
  #newCard(attached) {
    const remove = () => {
      this.#draft?.remove(attached);
      this.#text.focus();
    };
    const open = () => {
      const { id, name, answer } = attached.saved;
      this.#pane.openStored({ fileId: answer.fileId ?? id, name });
    };
    if (attached instanceof Reference) return new ReferenceCard(attached, remove, open);
    return new UploadCard(attached, remove, open);
  }

  /** @param {Draft} draft @param {Attached} attached */
  #card({ outgoing }, attached) {
    const card = this.#cards.get(attached) ?? this.#newCard(attached);
    this.#cards.set(attached, card);
    card.draw(this.#picker.current, Boolean(outgoing?.isSending && outgoing.attached.includes(attached)));
    return card.element;
  }

  #draw() {
    const draft = this.#draft;
    const model = this.#picker.current;
    const problem = draft?.problem(model);
    if (problem) showProblem(problem, "unsent");
    else clearProblem("unsent");
    find("form", "composer").hidden = !draft;
    if (!draft) return;

    const { outgoing } = draft;
    const isWaiting = outgoing && !outgoing.isSending;
    setChildren(
      find("ul", "tray"),
      draft.attached.map((attached) => this.#card(draft, attached)),
    );
    find("div", "outgoing").hidden = !isWaiting && !outgoing?.text;
    setText(find("span", "outgoing-text"), outgoing?.text.slice(0, 200) ?? "");
    find("button", "recall").hidden = !isWaiting;
    const rule = model.vision ? "" : `Images are off: ${model.id} has no vision.`;
    setText(find("span", "hint"), isWaiting ? "Sending once the files are ready…" : outgoing ? "Sending…" : rule);
    this.#sendButton.disabled = Boolean(outgoing) || draft.isEmpty;
    this.#sendButton.hidden = this.#isReplying;
    this.#stopButton.hidden = !this.#isReplying;
    if (this.#text.value !== draft.text) this.#text.value = draft.text;
    this.#text.style.height = "auto";
    this.#text.style.height = `${this.#text.scrollHeight}px`;
  }
}
