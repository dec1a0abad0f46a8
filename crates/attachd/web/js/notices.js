// A reply's notices: what was left out, the offer to read all of it, and how far that reading is.

import { el, linkButton, note } from "./dom.js";

/** @import { Notice } from "./types.js" */

const PROGRESS = "review_progress";
const REVIEWED = "files_reviewed";

/** Whether it is true only until the reply's next event. @param {Notice} notice */
export const isPassing = ({ code }) => code === "provider_waiting" || code === PROGRESS;

/** @param {Notice} notice @param {(event: MouseEvent) => void} [readAll] */
function draw({ code, message, percent, tokens }, readAll) {
  const isLoss = code !== PROGRESS && !(code === REVIEWED && percent === 100);
  const element = note(message, isLoss ? "warn" : "plain");
  const words = element.lastElementChild;
  if (code === PROGRESS) words?.append(el("progress", { max: 100, value: percent ?? 0, ariaLabel: "Parts read" }));
  if (tokens && readAll) {
    const cost = tokens.toLocaleString(undefined, { maximumSignificantDigits: 2 });
    words?.append(" ", linkButton(`Read all of it (about ${cost} tokens)`, readAll));
  }
  return element;
}

/** @param {Notice[]} notices @param {(event: MouseEvent) => void} [readAll] */
export function drawNotices(notices, readAll) {
  const offer = notices.some(({ code }) => code === REVIEWED) ? undefined : readAll;
  return notices.map((notice) => draw(notice, offer));
}
