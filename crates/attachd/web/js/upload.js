// One file of a draft, from its checks to the part that goes into the message.

import * as api from "./api.js";
import { connection, sleep } from "./connection.js";
import { isReadable } from "./file-checks.js";
import { formatSize } from "./format.js";
import { Refusal, hasStatus, isFinal } from "./http.js";
import { dropFile, keepFile, keptFile } from "./kept-files.js";
import { describe } from "./problem.js";
import { session } from "./session.js";
import { nextSlot } from "./slots.js";

/** @import { Attachment, Limits, Model, Taking } from "./types.js" */
/** @typedef {{ id: string, name: string, size: number, type: string, taking: Taking, answer: Attachment }} SavedUpload */
/** @typedef {{ message: string, remedies: ("retry" | "text" | "file" | "space")[] }} Problem */

const POLL_MS = 500;
const UNREADABLE =
  "This is a folder, or a file that has changed or moved. Attach the file itself, or make a collection of the folder.";
/** The codes of refusals that the same bytes would get again. */
const HOPELESS = ["PayloadTooLarge", "UnsupportedMediaType", "Unreadable"];

/** Fires `change`. */
export class Upload extends EventTarget {
  /** @type {number | undefined} The fraction sent. Unset while it waits for a connection. */
  sent;
  /** @type {Problem | undefined} */
  #failure;
  #work = new AbortController();
  #limits;
  #file;

  /** @param {File} file @param {Limits} limits */
  static of(file, limits) {
    const { name, size, type } = file;
    const upload = new Upload({ id: api.newKey(), name, size, type, taking: "", answer: {} }, limits, file);
    if (!upload.#excess) void keepFile(upload.saved.id, file);
    return upload;
  }

  /** @param {SavedUpload} saved @param {Limits} limits @param {File} [file] */
  constructor(saved, limits, file) {
    super();
    this.saved = saved;
    this.#limits = limits;
    this.#file = file ? Promise.resolve(file) : keptFile(saved.id);
    void (this.part ? this.verify() : this.#run());
  }

  get part() {
    return this.saved.answer.part;
  }

  get file() {
    return this.#file;
  }

  /** Why the file cannot be sent to this model. @param {Model} model @returns {Problem | undefined} */
  problem(model) {
    if (this.#excess) return { message: this.#excess, remedies: [] };
    if (this.#failure) {
      // Only a model with tools can run code.
      return { ...this.#failure, remedies: this.#failure.remedies.filter((it) => it !== "file" || model.tools) };
    }
    if (!this.#isImage || model.vision) return undefined;
    return { message: `${model.id} cannot see images. Choose a model with vision.`, remedies: ["text"] };
  }

  /** Uploads it anew. @param {Taking} [taking] */
  restart(taking = this.saved.taking) {
    this.#takeBack();
    this.saved = { ...this.saved, taking, answer: {} };
    void this.#run();
  }

  /** Checks that the server still has it. An upload that no message holds is swept in time. */
  async verify() {
    const { fileId } = this.saved.answer;
    try {
      if (fileId) await api.attachment(fileId);
    } catch (error) {
      if (!hasStatus(error, 404)) return;
      this.saved.answer = {};
      this.#failure = { message: "The server no longer has this file.", remedies: ["retry"] };
      this.#changed();
    }
  }

  /** A message now holds the file. */
  release() {
    void dropFile(this.saved.id);
  }

  /** Frees its space. */
  discard() {
    this.#takeBack();
    this.release();
  }

  #takeBack() {
    this.#work.abort();
    const { fileId } = this.saved.answer;
    // If this fails, the sweep frees the space.
    if (fileId) api.takeBack(fileId).catch(() => {});
  }

  /** The file's name decides until the server has seen its bytes. */
  get #isImage() {
    if (this.part) return Boolean(this.part.image);
    return !this.saved.taking && this.#limits.images.includes(this.saved.type);
  }

  get #excess() {
    const most = this.#isImage ? this.#limits.maxImageBytes : this.#limits.maxFileBytes;
    if (this.saved.size <= most) return "";
    const [kind, advice] = this.#isImage ? ["image", "Scale it down"] : ["file", "Split it, or attach a part of it"];
    return `The ${kind} is too large: the limit is ${formatSize(most)}. It is ${formatSize(this.saved.size - most)} over. ${advice}.`;
  }

  async #run() {
    if (this.#excess) return;
    this.#work = new AbortController();
    const { signal } = this.#work;
    this.#failure = undefined;
    this.sent = undefined;
    this.#changed();
    try {
      let answer = this.saved.answer.fileId ? this.saved.answer : await this.#post(signal);
      while (!answer.part) {
        this.#take(answer, signal);
        await sleep(POLL_MS);
        signal.throwIfAborted();
        answer = await this.#poll(answer);
      }
      this.#take(answer, signal);
    } catch (error) {
      if (signal.aborted) return;
      this.#failure = this.#problemOf(error);
      this.#changed();
    }
  }

  /** @param {Attachment} answer @param {AbortSignal} signal */
  #take(answer, signal) {
    signal.throwIfAborted();
    this.saved.answer = answer;
    this.#changed();
  }

  /** @param {AbortSignal} signal */
  async #post(signal) {
    const file = await this.#file;
    if (!file || !(await isReadable(file))) throw new Error(UNREADABLE);
    const release = await nextSlot("upload", signal);
    /** @param {number} fraction */
    const onProgress = (fraction) => {
      this.sent = fraction;
      this.#changed();
    };
    try {
      onProgress(0);
      return await api.upload(file, this.saved.taking, onProgress, signal);
    } finally {
      release();
    }
  }

  /** The reading goes on through an outage. @param {Attachment} last */
  async #poll(last) {
    try {
      return await api.progress(last.fileId ?? "");
    } catch (error) {
      if (error instanceof Refusal || !connection.isLost) throw error;
      await connection.ready();
      return last;
    }
  }

  /** @param {unknown} error @returns {Problem} */
  #problemOf(error) {
    const message = describe(error);
    if (message === UNREADABLE) return { message, remedies: [] };
    if (isFinal(error) && this.saved.size === 0) return { message: "This file is empty.", remedies: [] };
    if (error instanceof Refusal && error.code === "QuotaExceeded") {
      const full = `Your storage quota has no room for this file of ${formatSize(this.saved.size)}.`;
      return { message: full, remedies: ["retry", "space"] };
    }
    if (!(error instanceof Refusal && HOPELESS.includes(error.code))) return { message, remedies: ["retry"] };
    const isForCode = error.status !== 413 && this.saved.taking !== "file" && !session.isOnPds;
    return { message, remedies: isForCode ? ["file"] : [] };
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
