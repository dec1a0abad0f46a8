// The citations that the server found in a reply, as ways to their pages.

import { el } from "./dom.js";
import { formatRuns } from "./format.js";

/** @import { Citation, Place } from "./types.js" */
/** @typedef {{ raw: string, claim: string, citations: Citation[] }} Bracket */

/** Stands for a bracket while Markdown is parsed, between characters for private use. */
export const MARK = /\uE000(\d+)\uE001/;

const DOUBTS = {
  given: "",
  not_given: "not given to the model",
  no_such_page: "no such page",
  no_such_file: "no such file",
};

/** The last sentence of a text. @param {string} text */
const lastSentence = (text) =>
  text
    .trimEnd()
    .split(/\n|(?<=[.!?。])\s+/)
    .at(-1) ?? "";

/** Puts a mark in place of each bracket. @param {string} text @param {Citation[]} citations */
export function markCitations(text, citations) {
  /** @type {Bracket[]} */
  const brackets = [];
  if (!citations.length) return { marked: text, brackets };
  // The server counts code points.
  const characters = [...text];
  let marked = "";
  let at = 0;
  for (const { start, end } of [...citations].sort((a, b) => a.start - b.start)) {
    if (start < at) continue;
    const before = characters.slice(at, start).join("");
    marked += `${before}\uE000${brackets.length}\uE001`;
    brackets.push({
      raw: characters.slice(start, end).join(""),
      claim: lastSentence(before) || (brackets.at(-1)?.claim ?? ""),
      citations: citations.filter((citation) => citation.start === start),
    });
    at = end;
  }
  return { marked: marked + characters.slice(at).join(""), brackets };
}

/** @param {Bracket} bracket @param {(place: Place) => void} open */
export function citationLinks({ raw, claim, citations }, open) {
  return citations.map(({ name, cid, member, pages, status }) => {
    const spelled = [member ?? name, pages && `p. ${formatRuns([pages])}`].filter(Boolean).join(", ");
    const label = el("bdi", {}, citations.length === 1 ? raw.slice(1, -1) : spelled);
    const doubt = DOUBTS[status] && el("em", {}, ` (${DOUBTS[status]})`);
    const className = `citation ${status}`;
    if (!cid || status === "no_such_page") return el("span", { className }, label, doubt);
    /** @param {Event} event */
    const onclick = (event) => {
      event.preventDefault();
      open({ name, cid, member, page: pages?.first, claim });
    };
    return el("a", { className, href: location.hash, ariaHasPopup: "dialog", onclick }, label, doubt);
  });
}
