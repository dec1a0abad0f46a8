// Writing a message and sending it, once its files are ready.

import { textPart } from "./api.js";
import { find } from "./dom.js";
import { onFiles } from "./file-sources.js";
import { clearProblem, showProblem } from "./problem.js";
import { Upload } from "./upload.js";

/** @import { ModelPicker } from "./model-picker.js" */
/** @import { Limits, Part } from "./types.js" */

export class Composer {
  #text = find("textarea", "text");
  #sendButton = find("button", "send");
  #stopButton = find("button", "stop");
  /** @type {Set<Upload>} */
  #uploads = new Set();
  /** @type {"writing" | "waiting" | "sending"} `waiting` is for uploads, after the user asked to send. */
  #state = "writing";
  #replying = false;
  #picker;
  #send;

  /**
   * @param {Limits} limits @param {ModelPicker} picker
   * @param {(parts: Part[]) => Promise<void>} send @param {() => void} stop
   */
  constructor(limits, picker, send, stop) {
    this.#picker = picker;
    this.#send = send;
    this.#stopButton.onclick = () => {
      stop();
      this.#text.focus();
    };
    this.#text.oninput = () => this.#update();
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
    picker.addEventListener("change", () => {
      clearProblem();
      for (const upload of this.#uploads) upload.setModel(picker.current);
      this.#update();
    });
    onFiles((files) => {
      for (const file of files) this.#attach(new Upload(file, limits, picker.current));
      this.#text.focus();
    });
  }

  /** Readies it for another conversation. The draft stays, but is no longer sent unasked. */
  enter() {
    if (this.#state === "waiting") this.#state = "writing";
    if (!matchMedia("(pointer: coarse)").matches) this.#text.focus();
    this.#update();
  }

  /** @param {boolean} replying */
  setReplying(replying) {
    this.#replying = replying;
    this.#update();
  }

  /** @param {Upload} upload */
  #attach(upload) {
    this.#uploads.add(upload);
    upload.addEventListener("change", () => this.#update());
    upload.addEventListener("dismiss", () => {
      // Removing the file that a message waits for must not send the message without it.
      if (this.#state === "waiting") this.#state = "writing";
      this.#detach(upload);
      clearProblem();
      this.#text.focus();
      this.#update();
    });
    find("ul", "tray").append(upload.element);
    upload.element.scrollIntoView({ block: "nearest" });
    this.#update();
  }

  /** @param {Upload} upload */
  #detach(upload) {
    upload.dispose();
    this.#uploads.delete(upload);
  }

  get #empty() {
    return !this.#text.value.trim() && this.#uploads.size === 0;
  }

  #submit() {
    if (this.#state !== "writing" || this.#replying || this.#empty) return;
    clearProblem();
    this.#state = "waiting";
    this.#update();
  }

  #update() {
    const uploads = [...this.#uploads];
    if (this.#state === "waiting") {
      if (uploads.some((upload) => upload.problem)) {
        this.#state = "writing";
        showProblem("Not sent: a file has a problem. Fix or remove it first.");
      } else if (uploads.every((upload) => upload.part)) {
        void this.#deliver(uploads);
      }
    }
    const { id, vision } = this.#picker.current;
    const rule = vision ? "" : `Images are off: ${id} has no vision.`;
    const hint = this.#state === "waiting" ? "Sending once the files are ready…" : rule;
    const status = find("span", "hint");
    if (status.textContent !== hint) status.textContent = hint;
    this.#sendButton.disabled = this.#state !== "writing" || this.#empty;
    this.#sendButton.hidden = this.#replying;
    this.#stopButton.hidden = !this.#replying;
    this.#text.style.height = "auto";
    this.#text.style.height = `${this.#text.scrollHeight}px`;
  }

  /** @param {Upload[]} uploads */
  async #deliver(uploads) {
    this.#state = "sending";
    const draft = this.#text.value;
    const parts = uploads.flatMap((upload) => upload.part ?? []);
    if (draft.trim()) parts.push(textPart(draft.trim()));
    this.#text.value = "";
    try {
      await this.#send(parts);
      for (const upload of uploads) this.#detach(upload);
    } catch (error) {
      this.#text.value = draft + this.#text.value;
      showProblem(error);
    }
    this.#state = "writing";
    this.#update();
  }
}
