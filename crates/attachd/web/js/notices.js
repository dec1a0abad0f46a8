// A reply's notices: what was left out, the offer to read all of it, and how far that reading is.

import { el, icon, linkButton, note } from "./dom.js";

/** @import { Notice } from "./types.js" */

const PROGRESS = "review_progress";
const REVIEWED = "files_reviewed";
const MOST_UNFOLDED = 3;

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

/** Many of one kind are folded into one. @param {Notice[]} notices @param {(event: MouseEvent) => void} [readAll] */
export function drawNotices(notices, readAll) {
  const offer = notices.some(({ code }) => code === REVIEWED) ? undefined : readAll;
  return [...new Set(notices.map(({ code }) => code))].flatMap((code) => {
    const alike = notices.filter((notice) => notice.code === code).map((notice) => draw(notice, offer));
    if (alike.length <= MOST_UNFOLDED) return /** @type {HTMLElement[]} */ (alike);
    const [first, ...rest] = alike;
    const summary = el("summary", {}, icon("chevron"), `${rest.length} more like this`);
    return [first, el("details", { className: "given short" }, summary, el("div", { className: "stack" }, ...rest))];
  });
}
