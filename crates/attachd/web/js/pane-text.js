// A page's text in the pane, drawn from its blocks, with the places that were asked for marked.

import { directionOf, el, linkButton, note } from "./dom.js";
import { columnOf } from "./page-blocks.js";
import { PageLines } from "./page-lines.js";
import { picture } from "./pane-picture.js";
import { describe } from "./problem.js";

/** @import { Block, Line, Row, Span, Table } from "./page-blocks.js" */
/** @import { PageOfFile } from "./page-lines.js" */
/** @import { Spot } from "./types.js" */

const TAGS = /** @type {const} */ ({ bold: "strong", italic: "em", code: "code", struck: "del" });
/** These are told in words as well as colour. */
const LABELS = { hidden: "hidden in the file", doubtful: "OCR is unsure", highlighted: "" };
const CELL = /(?:^|[! ])\$?([A-Z]{1,3})\$?\d+(?::\$?([A-Z]{1,3})\$?\d+)?$/;
const FIGURE = /^[-+−($€£]*\d[\d.,\s]*[%)kM]?$/;

/** @param {Span[]} spans @returns {(HTMLElement | string)[]} */
const drawSpans = (spans) =>
  spans.map((span) => {
    if (typeof span === "string") return span;
    const { style } = span;
    const words = drawSpans(span.spans);
    if (style !== "hidden" && style !== "doubtful" && style !== "highlighted") return el(TAGS[style], {}, ...words);
    const label = LABELS[style] && el("small", {}, ` (${LABELS[style]})`);
    return el("span", { className: `${style}-text` }, ...words, label);
  });

/** @param {HTMLElement} element */
const mark = (element) => element.replaceChildren(el("mark", {}, ...element.childNodes));

/** The cells of a row that a spot means: by their address, or else by its words. @param {Spot} spot @param {HTMLElement[]} cells @param {number} firstColumn */
function cellsAt({ place = "", words }, cells, firstColumn) {
  const [, first, last = first] = CELL.exec(place) ?? [];
  if (first) return cells.slice(Math.max(0, columnOf(first) - firstColumn), columnOf(last) - firstColumn + 1);
  return cells.filter((cell) => words && cell.textContent.toLowerCase().includes(words.toLowerCase()));
}

/** @param {Table} table @param {Spot[]} spots */
function drawTable({ header, rows, firstColumn }, spots) {
  const holdsFigures = ((header ?? rows[0])?.cells ?? []).map((_, column) => {
    const filled = rows.flatMap(({ cells }) => cells[column]?.[0] ?? []);
    return 2 * filled.filter((span) => typeof span === "string" && FIGURE.test(span)).length > filled.length;
  });
  /** @param {Row} row @param {"th" | "td"} tag */
  function drawRow({ number, cells: given }, tag) {
    const cells = given.map((spans) => el(tag, { dir: "auto" }, ...drawSpans(spans)));
    cells.forEach((cell, column) => cell.classList.toggle("right", holdsFigures[column] ?? false));
    const own = spots.filter(({ line }) => line === number);
    const meant = new Set(own.flatMap((spot) => cellsAt(spot, cells, firstColumn)));
    for (const cell of own.length && !meant.size ? cells : meant) mark(cell);
    const row = el("tr", {}, ...cells);
    row.dataset.line = String(number);
    return row;
  }
  const head = header && el("thead", {}, drawRow(header, "th"));
  const body = el("tbody", {}, ...rows.map((row) => drawRow(row, "td")));
  return el("div", { className: "table", tabIndex: 0 }, el("table", {}, head, body));
}

/** @param {Block[]} blocks @param {Spot[]} spots */
function drawBlocks(blocks, spots) {
  /** @param {Line} line @param {number} index */
  function drawLine({ number, spans }, index) {
    const line = el("span", {}, ...drawSpans(spans));
    line.dataset.line = String(number);
    if (spots.some((spot) => spot.line === number)) mark(line);
    return index ? ["\n", line] : [line];
  }
  /** @type {HTMLElement[]} */
  const drawn = [];
  for (const block of blocks) {
    if (block.kind === "table") {
      drawn.push(drawTable(block, spots));
      continue;
    }
    const { kind, level, lines } = block;
    const tag = /** @type {const} */ ({
      heading: level > 1 ? "h5" : "h4",
      item: "li",
      paragraph: "p",
      code: "pre",
      plain: "pre",
    });
    const element = el(tag[kind], {}, ...lines.flatMap(drawLine));
    element.dir = kind === "code" ? "ltr" : directionOf(element.textContent);
    if (kind === "code") element.tabIndex = 0;
    if (kind === "plain") element.className = "verbatim";
    if (kind !== "item") drawn.push(element);
    else {
      if (!(drawn.at(-1) instanceof HTMLUListElement)) drawn.push(el("ul"));
      element.style.setProperty("--depth", String(level - 1));
      drawn.at(-1)?.append(element);
    }
  }
  return drawn;
}

/**
 * The stretch of a page that has the first spot, the pictures that it marks, and buttons for more.
 * @param {PageOfFile} page @param {Spot[]} spots
 */
export async function pageText(page, spots) {
  const lines = new PageLines(page);
  const element = el("div", { className: "stack" });

  /** @param {string} label @param {() => Promise<void>} load @param {number} line The one to go on reading at. */
  function moreButton(label, load, line) {
    const button = linkButton(label, async () => {
      button.disabled = true;
      try {
        await load();
        draw();
        const rows = /** @type {HTMLElement[]} */ ([...element.querySelectorAll("[data-line]")]);
        const row = rows.find(({ dataset }) => Number(dataset.line) >= line);
        Object.assign(row ?? element, { tabIndex: -1 }).focus({ preventScroll: true });
        row?.scrollIntoView({ block: "center" });
      } catch (error) {
        button.disabled = false;
        button.before(note(describe(error), "bad"));
      }
    });
    return button;
  }

  function draw() {
    const { first, next, pictures } = lines;
    const blocks = drawBlocks(lines.blocks, spots);
    element.replaceChildren(
      ...(first > 1 ? [moreButton("Show earlier lines", () => lines.loadEarlier(), first)] : []),
      el("div", { className: "page-text" }, ...(blocks.length ? blocks : ["(no text)"])),
      ...[...pictures].map((number) => picture(`${page.blob}/pictures/${number}`, `Picture ${number}`)),
      ...(next ? [moreButton("Show more of this page", () => lines.loadLater(), next)] : []),
    );
  }

  await lines.loadAround(spots[0]?.line ?? 1);
  draw();
  return element;
}
