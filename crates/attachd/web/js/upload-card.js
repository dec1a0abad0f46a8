// How a draft's file looks.

import { el, iconButton, linkButton, setText } from "./dom.js";
import { badge, openingName } from "./file-card.js";
import { formatSize } from "./format.js";

/** @import { Model } from "./types.js" */
/** @import { Upload } from "./upload.js" */

/** @param {Upload} upload @returns {{ state: string, label: string, fraction?: number }} */
function stepOf({ part, sent, saved }) {
  const { stage, done = 0, total } = saved.answer;
  if (part?.file && !part.extracted) return { state: "ready", label: "Ready, for code only" };
  if (part) return { state: "ready", label: part.extracted?.method === "ocr" ? "Ready, by OCR" : "Ready" };
  if (total) return { state: "reading", label: `Reading… ${done} of ${total}`, fraction: done / total };
  if (stage || sent === 1) return { state: "reading", label: "Reading…", fraction: 1 };
  return { state: "uploading", label: sent === undefined ? "Waiting…" : "Uploading…", fraction: sent ?? 0 };
}

export class UploadCard {
  element = el("li", { className: "card" });
  #upload;
  #status = el("span", { className: "detail", role: "status" });
  #omissions = el("span", { className: "detail omissions", role: "note" });
  #name;
  #progress;
  #remedies;
  #remove;
  #hasThumbnail = false;

  /** @param {Upload} upload @param {() => void} onRemove @param {() => void} onOpen */
  constructor(upload, onRemove, onOpen) {
    const { name } = upload.saved;
    this.#upload = upload;
    this.#progress = el("progress", { value: 0, ariaLabel: `Upload of ${name}` });
    this.#remove = iconButton("close", `Remove ${name}`, onRemove);
    /** The button that was pressed goes away. @param {"text" | "file"} [taking] */
    const restart = (taking) => {
      this.#remove.focus();
      upload.restart(taking);
    };
    this.#remedies = {
      retry: iconButton("retry", `Retry ${name}`, () => restart()),
      text: linkButton("Use its text", () => restart("text")),
      file: linkButton("Attach as a file for code", () => restart("file")),
      space: el("a", { className: "link", href: "#/files" }, "Free some space in Files"),
    };
    const { retry, ...offers } = this.#remedies;
    this.#name = openingName(name, onOpen);
    const about = el("div", { className: "about" }, this.#name, this.#status, this.#omissions, this.#progress);
    about.append(...Object.values(offers));
    this.element.append(badge(name), about, retry, this.#remove);
  }

  /** @param {Model} model @param {boolean} isLocked Whether it is on its way in a message. */
  draw(model, isLocked) {
    const { size, answer } = this.#upload.saved;
    const problem = this.#upload.problem(model);
    const { state, label, fraction } = stepOf(this.#upload);
    this.element.dataset.state = problem ? "failed" : state;
    setText(this.#status, problem?.message ?? `${formatSize(size)} · ${label}`);
    setText(this.#omissions, answer.omissions?.join("\n") ?? "");
    this.#progress.hidden = Boolean(problem) || fraction === undefined;
    this.#progress.value = fraction ?? 0;
    for (const [remedy, button] of Object.entries(this.#remedies)) {
      button.hidden = !problem?.remedies.some((offered) => offered === remedy);
    }
    this.#name.disabled = !answer.part || !answer.fileId;
    this.#remove.hidden = isLocked;
    if (answer.part?.image) void this.#showThumbnail(answer.part.image.mimeType);
  }

  /** @param {string} type The server's finding, so that the object URL can never open as a page. */
  async #showThumbnail(type) {
    if (this.#hasThumbnail) return;
    this.#hasThumbnail = true;
    const file = await this.#upload.file;
    if (!file) return;
    const image = el("img", { className: "badge", alt: "", src: URL.createObjectURL(new Blob([file], { type })) });
    image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
    this.element.firstElementChild?.replaceWith(image);
  }
}
