// What the model got of each file.

import { el, icon, linkButton } from "./dom.js";
import { numbered, runsOf } from "./format.js";

/** @import { Given, Place } from "./types.js" */

const EXTENTS = { whole: "whole", part: "in part", none: "left out" };

/** @param {Given} given */
function describeGiven({ extent, pages = [], pagePictures = [], pictures = [] }) {
  const seen = [];
  if (pagePictures.length) seen.push(`a picture of ${numbered("page", runsOf(pagePictures))}`);
  if (pictures.length) seen.push(numbered("picture", runsOf(pictures)));
  const passages = pages.length ? `passages from ${numbered("page", pages)}` : "only a part";
  const text = { whole: "all of it", part: passages, none: seen.length ? "no text" : "nothing but its name" }[extent];
  return [text, ...seen].join("; ");
}

/** @param {Given} given */
const extentOf = ({ extent, pagePictures, pictures }) =>
  extent === "none" && (pagePictures?.length || pictures?.length) ? "part" : extent;

/** A line that counts the files, and unfolds to a line for each. @param {Given[]} files @param {(place: Place) => void} open */
export function givenList(files, open) {
  const counts = Object.entries(EXTENTS).flatMap(([extent, words]) => {
    const count = files.filter((given) => extentOf(given) === extent).length;
    return count ? `${count} ${count === 1 ? "file" : "files"} ${words}` : [];
  });
  const isAll = files.every(({ extent }) => extent === "whole");
  const rows = files.map((given) => {
    const { name, cid, pages } = given;
    const button = linkButton(name, () => open({ name, cid, page: pages?.[0]?.first }));
    return el("li", { className: extentOf(given) }, button, `: ${describeGiven(given)}`);
  });
  return el(
    "details",
    { className: isAll ? "given" : "given short", open: !isAll && files.length <= 5 },
    el("summary", {}, icon("chevron"), `What the model got: ${counts.join(", ")}`),
    el("ul", {}, ...rows),
  );
}

/** A warning for one page, unless the model had all of the file. @param {Given[]} given To each reply so far. @param {number} page */
export function caveat(given, page) {
  if (!given.length || given.some(({ extent }) => extent === "whole")) return "";
  const hadText = given.some(({ pages }) => pages?.some(({ first, last }) => first <= page && page <= last));
  if (hadText) return "The model got only passages of this file. Some are from this page.";
  if (given.some(({ pagePictures }) => pagePictures?.includes(page))) return "The model got this page as a picture.";
  if (given.some(({ extent, pages }) => extent === "part" && !pages?.length)) {
    return "The model got only a part of this file.";
  }
  return "The model did not get this page.";
}
