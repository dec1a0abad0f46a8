// A table in the pane, with its merged cells, and a header that stays in view.

import { el } from "./dom.js";
import { cellsAt } from "./page-blocks.js";
import { joinLines, linesOf, marked } from "./pane-words.js";

/** @import { Block } from "./page-blocks.js" */
/** @import { Spot } from "./types.js" */

const FIGURE = /^[-+−($€£]*\d[\d.,\s]*[%)kM]?$/;
/** The rule under it counts as a line. */
const LINES_OF_A_HEADER = 2;

/** The columns in which most of what is filled in is a figure. @param {Block[]} rows */
function columnsOfFigures(rows) {
  /** @type {Map<number, number>} */
  const leads = new Map();
  for (const { column, text } of rows.flatMap(({ cells = [] }) => cells)) {
    if (text) leads.set(column, (leads.get(column) ?? 0) + (FIGURE.test(text) ? 1 : -1));
  }
  return new Set([...leads].flatMap(([column, lead]) => (lead > 0 ? [column] : [])));
}

/** With the rows that its merged cells reach into. @param {Block[]} rows */
function headerOf(rows) {
  const end = rows.findIndex(({ cells = [], line }, index) => {
    const isNext = index > 0 && line <= rows[index - 1].line + LINES_OF_A_HEADER;
    return !cells.some(({ header, continues }) => header || (continues && isNext));
  });
  return end < 0 ? rows : rows.slice(0, end);
}

/** @param {"th" | "td"} tag @param {Block[]} rows @param {(row: Block) => Spot[]} spotsOf @param {Set<number>} figures */
function drawRows(tag, rows, spotsOf, figures) {
  /** @type {Map<number, HTMLTableCellElement>} The last cell that began in each column. */
  const above = new Map();
  return rows.map((block) => {
    const { cells = [], line } = block;
    const meant = new Set(spotsOf(block).flatMap((spot) => cellsAt(cells, spot)));
    const row = el("tr");
    row.dataset.line = String(line);
    for (const cell of cells) {
      const { column, column_span: colSpan = 1, continues, address } = cell;
      let element = continues ? above.get(column) : undefined;
      if (element) element.rowSpan++;
      else {
        element = el(tag, { dir: "auto" }, ...joinLines(linesOf(cell)));
        Object.assign(element, colSpan > 1 && { colSpan }, address && { title: address });
        element.classList.toggle("right", figures.has(column) && colSpan === 1);
        above.set(column, row.appendChild(element));
      }
      if (meant.has(cell) && element.textContent) element.replaceChildren(...marked([...element.childNodes]));
    }
    if (meant.size) row.className = "meant";
    return row;
  });
}

/** @param {Block[]} rows @param {(row: Block) => Spot[]} spotsOf */
export function drawTable(rows, spotsOf) {
  const header = headerOf(rows);
  const body = rows.slice(header.length);
  const figures = columnsOfFigures(body);
  const table = el(
    "table",
    {},
    header.length > 0 && el("thead", {}, ...drawRows("th", header, spotsOf, figures)),
    el("tbody", {}, ...drawRows("td", body, spotsOf, figures)),
  );
  return el("div", { className: "table", tabIndex: 0 }, table);
}
