// Turns `[report.pdf, p. 3]`, however a model spells it, into a way to that page.

import { el, newTab } from "./dom.js";
import { showExtracted } from "./extracted.js";

/** @import { SentFile } from "./types.js" */
/** @typedef {{ label: string, file: SentFile, page?: number }} Citation */

/** Brackets that are not a Markdown link's, or parentheses. A name may hold a pair, as in `report (1).pdf`. */
const BRACKETED = /^(?:\[([^[\]\n]{1,400})\](?!\()|【([^】\n]{1,400})】|\(((?:[^()\n]|\(\w+\)){1,400})\))/;
const PAGE = /^[\s,:#†–-]*(?:pp?|pgs?|pages?|slides?)?[\s.:=]*(\d+)/;

/** @param {string} label @param {SentFile[]} files @returns {Citation | undefined} */
function parse(label, files) {
  const spelled = label.toLowerCase();
  // The newest file wins a shared name, and a whole name wins over one without its extension.
  for (const whole of [true, false]) {
    for (const file of [...files].reverse()) {
      const name = (whole ? file.name : file.name.replace(/\.\w+$/, "")).toLowerCase();
      const rest = spelled.slice(name.length);
      if (!spelled.startsWith(name) || /^[\w.]/.test(rest)) continue;
      const page = Number(PAGE.exec(rest)?.[1]) || undefined;
      if (page || (whole && (!rest || rest.startsWith(",")))) return { label, file, page };
    }
  }
  return undefined;
}

/** The citations that `text` starts with, if any. @param {string} text @param {SentFile[]} files */
export function readCitations(text, files) {
  const match = BRACKETED.exec(text);
  if (!match) return undefined;
  const labels = (match[1] ?? match[2] ?? match[3]).replace(/[`*"“”]/g, "").split(";");
  const citations = labels.flatMap((label) => parse(label.trim().replace(/^(source:|see)\s+/i, ""), files) ?? []);
  return citations.length === labels.length ? { raw: match[0], citations } : undefined;
}

/** @param {Citation} citation */
export function citationLink({ label, file, page }) {
  const className = "citation";
  if (file.kind === "pdf")
    return el("a", { className, ...newTab(page ? `${file.url}#page=${page}` : file.url) }, label);
  if (file.text) return el("button", { className, onclick: () => showExtracted(file, page) }, label);
  return el("a", { className, ...newTab(file.url) }, label);
}
