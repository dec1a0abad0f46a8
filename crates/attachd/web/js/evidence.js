// What the server found of a reply's citations, figures and quotations, as ways to their places.

import { el } from "./dom.js";
import { formatRuns } from "./format.js";

/** @import { Check, Citation, Place, Spot } from "./types.js" */
/** @typedef {Check & { words: string }} Claim */
/** @typedef {{ raw: string, citations: Citation[], claims: Claim[] }} Bracket `claims` stand between it and the last. */
/** @typedef {{ open: (place: Place) => void}} Sources */

/** Stands for a bracket while Markdown is parsed, between characters for private use. */
export const MARK = /\uE000(\d+)\uE001/;

const CITATIONS = {
  given: { doubt: "", opens: true },
  not_given: { doubt: "not given to the model", opens: true },
  not_understood: { doubt: "place not checked", opens: true },
  no_such_place: { doubt: "no such place", opens: false },
  no_such_page: { doubt: "no such page", opens: false },
  no_such_file: { doubt: "no such file", opens: false },
};

/** In the order of the summing line. One that `warns` has its words beside it in the reply. */
const CHECKS = {
  found: { words: "found in the files", warns: false },
  calculated: { words: "calculated", warns: false },
  doubtful: { words: "OCR is unsure", warns: true },
  elsewhere: { words: "found elsewhere", warns: true },
  unchecked: { words: "not checked", warns: true },
  not_found: { words: "not found", warns: true },
};
const UNIT = /^(?: ?%|[a-zA-Z]{1,3}\b| (?:[mb]illion|trillion|thousand|percent)\b)/;
const LONGEST_UNIT = 12;
const MOST_NAMED = 5;
const LONGEST_NAMED = 40;

/** @param {Check} check */
const verdictOf = ({ status, doubtful }) => (status === "found" && doubtful ? "doubtful" : status);

/** @param {Claim} claim @returns {Spot} */
const spotOf = ({ line, place, box, words }) => ({ line, place, box, words });

/** The server counts code points. @param {string} text @param {Check[]} checks @returns {Claim[]} */
export function claimsIn(text, checks) {
  const characters = checks.length ? [...text] : [];
  return checks.map((check) => {
    const { kind, start, end } = check;
    const words = characters.slice(start, end).join("");
    if (kind !== "figure") return { ...check, words };
    // A warning must not part a figure from its unit.
    const unit = UNIT.exec(characters.slice(end, end + LONGEST_UNIT).join(""))?.[0] ?? "";
    const hasCurrency = /\p{Sc}/u.test(characters[start - 1] ?? "");
    return { ...check, words, start: start - Number(hasCurrency), end: end + unit.length };
  });
}

/**
 * Puts a mark in place of each bracket. The claims that it gives have their ends in the marked text, in its units.
 * @param {string} text @param {Citation[]} citations @param {Claim[]} given
 */
export function markCitations(text, citations, given) {
  /** @type {Bracket[]} */
  const brackets = [];
  /** @type {Claim[]} */
  const claims = [];
  if (!citations.length && !given.length) return { marked: text, brackets, claims };
  const characters = [...text];
  let [marked, at, cited] = ["", 0, 0];
  for (const item of [...citations, ...given].sort((a, b) => a.start - b.start)) {
    if (item.start < at) continue;
    marked += characters.slice(at, item.start).join("");
    const raw = characters.slice(item.start, item.end).join("");
    at = item.end;
    if ("words" in item) {
      claims.push({ ...item, start: marked.length, end: marked.length + raw.length });
      marked += raw;
    } else {
      marked += `\uE000${brackets.length}\uE001`;
      const own = citations.filter(({ start }) => start === item.start);
      brackets.push({ raw, citations: own, claims: claims.slice(cited) });
      cited = claims.length;
    }
  }
  return { marked: marked + characters.slice(at).join(""), brackets, claims };
}

/** What was found where a citation points is a finer place than its own. @param {Citation} citation @param {Claim[]} claims */
function placeOf({ cid, pages, line, place }, claims) {
  const isOnPages = (page = 0) => !pages || (pages.first <= page && page <= pages.last);
  const found = claims.filter((it) => it.cited && it.status === "found" && it.cid === cid && isOnPages(it.page));
  const page = found.at(-1)?.page;
  if (page) return { page, spots: found.filter((it) => it.page === page).map(spotOf) };
  return { page: pages?.first, spots: line ? [{ line, place }] : [] };
}

/** @param {Bracket} bracket @param {Sources} sources */
export function citationLinks({ raw, citations, claims }, { open }) {
  return citations.map((citation) => {
    const { name, cid, member, pages, place, status } = citation;
    const { doubt, opens } = CITATIONS[status];
    // A member's pages are counted through its archive, which is not how the reply numbers them.
    const where = place ?? (pages && !member && `p. ${formatRuns([pages])}`);
    const spelled = [member ?? name, where].filter(Boolean).join(", ");
    const label = el("bdi", {}, citations.length === 1 ? raw.slice(1, -1) : spelled);
    const words = [label, doubt && el("em", {}, ` (${doubt})`)];
    if (!cid || !opens) return el("span", { className: "citation broken" }, ...words);
    /** @param {Event} event */
    const onclick = (event) => {
      event.preventDefault();
      open({ name, cid, member, ...placeOf(citation, claims), isGiven: status === "given" });
    };
    const className = doubt ? "citation doubted" : "citation";
    return el("a", { className, href: location.hash, ariaHasPopup: "dialog", onclick }, ...words);
  });
}

/** The words that follow a claim which is in doubt. @param {Claim} claim */
export function claimWarning(claim) {
  const { words, warns } = CHECKS[verdictOf(claim)];
  return warns ? el("small", { className: "verdict" }, ` (${words})`) : undefined;
}

/** Some of a claim's words. Without `open` they lead nowhere. @param {Claim} claim @param {string} text @param {Sources["open"]} [open] */
export function claimMark(claim, text, open) {
  const { name, cid, page, place } = claim;
  const verdict = verdictOf(claim);
  const where = name && [name, place ?? (page && `p. ${page}`)].filter(Boolean).join(", ");
  const title = [CHECKS[verdict].words, where].filter(Boolean).join(": ");
  const mark = el("span", { className: `claim ${verdict}`, title }, text);
  if (!name || !cid || !open) return mark;
  // A button would not break over lines, as a quotation must.
  Object.assign(mark, { role: "button", tabIndex: 0, ariaHasPopup: "dialog" });
  mark.onclick = () => open({ name, cid, page, spots: [spotOf(claim)] });
  mark.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    mark.click();
  };
  return mark;
}

/** It names those that were not found, since one within a formula has no mark. @param {Claim[]} claims */
export function summingLine(claims) {
  const kinds = ["figure", "quotation"].flatMap((kind) => {
    const count = claims.filter((claim) => claim.kind === kind).length;
    return count ? `${count} ${kind}${count === 1 ? "" : "s"}` : [];
  });
  const counts = Object.entries(CHECKS).flatMap(([verdict, { words }]) => {
    const count = claims.filter((claim) => verdictOf(claim) === verdict).length;
    return count ? `${count} ${verdict === "doubtful" ? `where ${words}` : words}` : [];
  });
  const missing = claims
    .filter(({ status }) => status === "not_found")
    .map(({ words }) => (words.length > LONGEST_NAMED ? `${words.slice(0, LONGEST_NAMED)}…` : words));
  const named = [...missing.slice(0, MOST_NAMED), ...(missing.length > MOST_NAMED ? ["…"] : [])].join("; ");
  return el(
    "p",
    { className: missing.length ? "checked short" : "checked" },
    `${kinds.join(" and ")}: ${counts.join(", ")}${named && ` (${named})`}`,
  );
}
