// Sizes, counts, dates and page numbers, in words.

/** @import { CollectionFacts, Label, PageRun, Person } from "./types.js" */

/** @param {number} bytes */
export function formatSize(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  if (bytes < 999_500) return `${Math.round(bytes / 1000)} kB`;
  return bytes < 1e9 ? `${Number((bytes / 1e6).toFixed(1))} MB` : `${Number((bytes / 1e9).toFixed(1))} GB`;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} omission */
export const leftOut = (omission) => `Left out: ${omission}`;

/** @param {Person} person */
export const personName = ({ did, handle }) => handle ?? did;

/** @param {CollectionFacts} facts */
export function describeCollection({ counts: { total, waiting, failed, cancelled }, bytes, owner, isExpired }) {
  const facts = [
    counted(total, "file"),
    formatSize(bytes),
    waiting && `${waiting.toLocaleString()} still to be read`,
    failed + cancelled && `${(failed + cancelled).toLocaleString()} not read`,
    owner && `From ${personName(owner)}`,
    isExpired && "Expired",
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @param {string} time */
export function formatDay(time) {
  const day = new Date(time);
  if (day.toDateString() === new Date().toDateString()) return "Today";
  return day.toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** @param {PageRun[]} runs */
export const formatRuns = (runs) =>
  runs.map(({ first, last }) => (first === last ? first : `${first}–${last}`)).join(", ");

/** @param {number[]} numbers In order. */
export function runsOf(numbers) {
  /** @type {PageRun[]} */
  const runs = [];
  for (const number of numbers) {
    const run = runs.at(-1);
    if (run?.last === number - 1) run.last = number;
    else runs.push({ first: number, last: number });
  }
  return runs;
}

/** @param {string} noun @param {PageRun[]} runs */
export const numbered = (noun, runs) =>
  `${noun}${runs.length > 1 || runs[0].first !== runs[0].last ? "s" : ""} ${formatRuns(runs)}`;

/** @param {number} page @param {Label} [label] */
export function pageName(page, label = "page") {
  if (typeof label === "string") return `${label === "slide" ? "Slide" : "Page"} ${page}`;
  if ("sheet" in label) return `Sheet ${label.sheet}`;
  return `From ${Math.floor(label.time / 60)}:${String(label.time % 60).padStart(2, "0")}`;
}
