// One file in the composer, from its checks to the part that goes into the message.

import * as api from "./api.js";
import { el, iconButton } from "./dom.js";
import { badge, formatSize } from "./file-card.js";
import { describe } from "./problem.js";

/** @import { Limits, Model, Part } from "./types.js" */

/** Fires `change`, and `dismiss` when the user removes it. */
export class Upload extends EventTarget {
  element = el("li", { className: "card" });
  /** @type {Part | undefined} Set once the server has read the file. */
  part;
  #file;
  #limits;
  #model;
  #failure = "";
  /** @type {AbortController | undefined} Set while the request runs. */
  #request;
  /** @type {HTMLImageElement | undefined} */
  #thumbnail;
  #status = el("span", { className: "detail", role: "status" });
  #progress;
  #retry;

  /** @param {File} file @param {Limits} limits @param {Model} model */
  constructor(file, limits, model) {
    super();
    this.#file = file;
    this.#limits = limits;
    this.#model = model;
    const { name } = file;
    this.#progress = el("progress", { value: 0, ariaLabel: `Upload of ${name}` });
    this.#retry = iconButton("retry", `Retry ${name}`, () => this.#start());
    this.element.append(
      badge(name),
      el(
        "div",
        { className: "about" },
        el("span", { className: "name clip", title: name }, name),
        this.#status,
        this.#progress,
      ),
      this.#retry,
      iconButton("close", `Remove ${name}`, () => this.dispatchEvent(new Event("dismiss"))),
    );
    void this.#start();
  }

  /** Why the file cannot be sent, or "". */
  get problem() {
    return this.#forbidden || this.#failure;
  }

  /** @param {Model} model */
  setModel(model) {
    this.#model = model;
    if (this.part || this.#request || this.#failure) this.#draw();
    else void this.#start();
  }

  dispose() {
    this.#request?.abort();
    if (this.#thumbnail) URL.revokeObjectURL(this.#thumbnail.src);
    this.element.remove();
  }

  /** What the page itself refuses, which trying again cannot change. */
  get #forbidden() {
    // The file's name decides until the server has seen its bytes.
    const image = this.part ? Boolean(this.part.image) : this.#limits.images.includes(this.#file.type);
    const most = image ? this.#limits.maxImageBytes : this.#limits.maxFileBytes;
    if (this.#file.size > most) {
      return `The ${image ? "image" : "file"} is too large: the limit is ${formatSize(most)}.`;
    }
    return image && !this.#model.vision ? `${this.#model.id} cannot see images. Choose a model with vision.` : "";
  }

  async #start() {
    this.#failure = "";
    if (!this.#forbidden) {
      this.#request = new AbortController();
      /** @param {number} fraction */
      const onProgress = (fraction) => {
        this.#progress.value = fraction;
        this.#draw();
      };
      onProgress(0);
      try {
        this.part = await api.upload(this.#file, onProgress, this.#request.signal);
        if (this.part.image) this.#showThumbnail(this.part.image.mimeType);
      } catch (error) {
        this.#failure = describe(error);
      }
      this.#request = undefined;
    }
    this.#draw();
  }

  /** @param {string} type The server's finding, so that the object URL can never open as a page. */
  #showThumbnail(type) {
    const src = URL.createObjectURL(new Blob([this.#file], { type }));
    this.#thumbnail = el("img", { className: "badge", alt: "", src });
    this.element.firstElementChild?.replaceWith(this.#thumbnail);
  }

  #draw() {
    const busy = this.#progress.value < 1 ? "uploading" : "reading";
    const state = this.problem ? "failed" : this.part ? "ready" : busy;
    if (state === this.element.dataset.state && state !== "failed") return;
    const ready = this.part?.extracted?.method === "ocr" ? "Ready, by OCR" : "Ready";
    const labels = { uploading: "Uploading…", reading: "Reading…", ready, failed: "" };
    this.element.dataset.state = state;
    this.#status.textContent = this.problem || `${formatSize(this.#file.size)} · ${labels[state]}`;
    this.#progress.hidden = state !== busy;
    this.#retry.hidden = !this.#failure || Boolean(this.#forbidden);
    this.dispatchEvent(new Event("change"));
  }
}
