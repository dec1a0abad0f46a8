// A page's text in the pane, drawn from its blocks, with the places that were asked for marked.

import { directionOf, el, linkButton, note } from "./dom.js";
import { blockAt, grouped, lineWithin } from "./page-blocks.js";
import { picture } from "./pane-picture.js";
import { drawTable } from "./pane-table.js";
import { joinLines, linesOf, marked } from "./pane-words.js";
import { describe } from "./problem.js";

/** @import { Block } from "./page-blocks.js" */
/** @import { PageLines } from "./page-lines.js" */
/** @import { Spot } from "./types.js" */
/** @typedef {(block: Block) => Spot[]} SpotsOf */

/** @param {"h4" | "h5" | "p" | "li" | "pre" | "span"} tag @param {Block} block @param {SpotsOf} spotsOf */
function drawBlock(tag, block, spotsOf) {
  const meant = spotsOf(block).map((spot) => lineWithin(block, spot));
  const lines = linesOf(block).map((nodes, index) => (meant.includes(index) ? marked(nodes) : nodes));
  const element = el(tag, {}, ...joinLines(lines));
  Object.assign(element.dataset, { line: block.line, kind: block.kind });
  if (tag !== "span") element.dir = directionOf(block.text);
  if (block.quotes) element.className = "quoted";
  return element;
}

/** A numbered item's text has its number. @param {Block} block @param {SpotsOf} spotsOf */
function drawItem(block, spotsOf) {
  const item = drawBlock("li", block, spotsOf);
  item.classList.toggle("numbered", !block.bulleted);
  item.style.setProperty("--depth", String((block.level ?? 1) - 1));
  return item;
}

/** @param {Block[]} group @param {SpotsOf} spotsOf */
function drawGroup(group, spotsOf) {
  const [block] = group;
  switch (block.kind) {
    case "table":
      return drawTable(group, spotsOf);
    case "list_item":
      return el("ul", {}, ...group.map((item) => drawItem(item, spotsOf)));
    case "plain":
      return el(
        "pre",
        { className: "verbatim" },
        ...joinLines(group.map((line) => [drawBlock("span", line, spotsOf)])),
      );
    case "code":
      return Object.assign(drawBlock("pre", block, spotsOf), { dir: "ltr", tabIndex: 0 });
    case "heading":
      return drawBlock(block.level === 1 ? "h4" : "h5", block, spotsOf);
    default:
      return drawBlock("p", block, spotsOf);
  }
}

/** @param {Block[]} blocks @param {Spot[]} spots */
function drawBlocks(blocks, spots) {
  const places = Map.groupBy(spots, (spot) => blockAt(blocks, spot));
  return grouped(blocks).map((group) => drawGroup(group, (block) => places.get(block) ?? []));
}

/**
 * What is loaded of a page, the pictures that it marks, and buttons for more.
 * @param {PageLines} lines @param {Spot[]} spots
 */
export function pageText(lines, spots) {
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
    const loaded = spots.filter(({ line = 0 }) => first <= line && line < (next ?? Infinity));
    const blocks = drawBlocks(lines.blocks, loaded);
    element.replaceChildren(
      ...(first > 1 ? [moreButton("Show earlier lines", () => lines.loadEarlier(), first)] : []),
      el("div", { className: "page-text" }, ...(blocks.length ? blocks : ["(no text)"])),
      ...[...pictures].map((number) => picture(`${lines.source.blob}/pictures/${number}`, `Picture ${number}`)),
      ...(next ? [moreButton("Show more of this page", () => lines.loadLater(), next)] : []),
    );
  }

  draw();
  return element;
}
