// A table in the pane, with its merged cells, and a header that stays in view.

import { el } from "./dom.js";
import { cellsAt } from "./page-blocks.js";
import { joinLines, linesOf, marked } from "./pane-words.js";

/** @import { Block } from "./page-blocks.js" */
/** @import { Spot } from "./types.js" */

const FIGURE = /^[-+−($€£]*\d[\d.,\s]*[%)kM]?$/;

/** The columns in which most of what is filled in is a figure. @param {Block[]} rows */
function columnsOfFigures(rows) {
  /** @type {Map<number, number>} */
  const leads = new Map();
  for (const { column, text } of rows.flatMap(({ cells = [] }) => cells)) {
    if (text) leads.set(column, (leads.get(column) ?? 0) + (FIGURE.test(text) ? 1 : -1));
  }
  return new Set([...leads].flatMap(([column, lead]) => (lead > 0 ? [column] : [])));
}

/** @param {Block[]} rows @param {(row: Block) => Spot[]} spotsOf @param {Set<number>} figures */
function drawRows(rows, spotsOf, figures) {
  /** @type {Map<number, HTMLTableCellElement>} The last cell that began in each column. */
  const above = new Map();
  return rows.map((block) => {
    const { cells = [], line } = block;
    const meant = new Set(spotsOf(block).flatMap((spot) => cellsAt(cells, spot)));
    const row = el("tr");
    row.dataset.line = String(line);
    for (const cell of cells) {
      const { column, column_span: colSpan = 1, header, continues, address } = cell;
      let element = continues ? above.get(column) : undefined;
      if (element) element.rowSpan++;
      else {
        element = el(header ? "th" : "td", { dir: "auto" }, ...joinLines(linesOf(cell)));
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
  const headerRows = rows.findIndex(({ cells }) => !cells?.[0]?.header);
  const header = rows.slice(0, headerRows < 0 ? rows.length : headerRows);
  const body = rows.slice(header.length);
  const figures = columnsOfFigures(body);
  const table = el(
    "table",
    {},
    header.length > 0 && el("thead", {}, ...drawRows(header, spotsOf, figures)),
    el("tbody", {}, ...drawRows(body, spotsOf, figures)),
  );
  return el("div", { className: "table", tabIndex: 0 }, table);
}
