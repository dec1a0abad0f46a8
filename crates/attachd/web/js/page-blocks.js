// Some lines of a page as blocks. The chat API gives a page only as Markdown, and this alone knows how that is written.

/** @typedef {"bold" | "italic" | "code" | "struck" | "highlighted" | "hidden" | "doubtful"} Style */
/** @typedef {string | { style: Style, spans: Span[] }} Span */
/** @typedef {{ number: number, text: string }} RawLine `number` counts from the top of the page. */
/** @typedef {{ number: number, spans: Span[] }} Line */
/** @typedef {{ number: number, cells: Span[][] }} Row */
/** @typedef {{ kind: "table", header?: Row, rows: Row[], firstColumn: number }} Table */
/** @typedef {{ kind: "heading" | "item" | "paragraph" | "code" | "plain", level: number, lines: Line[] }} Prose */
/** @typedef {Table | Prose} Block */

const ROW = /^\|.*\|$/;
const RULE = /^\|(?: *:?-+:? *\|)+$/;
/** It stands two lines above the header of a sheet's table. */
const RANGE = /^([A-Z]{1,3})\d+:[A-Z]{1,3}\d+(?:,|$)/;
export const LINES_ABOVE_RULE = 3;
/** A member's page begins with its name and an empty line. */
export const LINES_OF_MEMBERS_NAME = 2;
const MOST_COLUMNS_SOUGHT = 50;

/** Each has its content as its one group. Signs within a word or a figure are no marks. @type {[Style, RegExp][]} */
const MARKS = [
  ["hidden", /(?<!\\)\[Hidden: ((?:\\.|\[[^[\]]*\]|[^[\]\\])*)\]/],
  ["struck", /~~(\S(?:.*?\S)??)~~/],
  ["highlighted", /(?<![\w=])==([^\s=](?:.*?\S)??)==(?![\w=])/],
  ["bold", /(?<![\w*])\*\*([^\s/](?:.*?\S)??)\*\*(?![\w*])/],
  ["italic", /(?<![\w*/\\(])\*([^\s*.,/)](?:[^*]*[^\s*(])?)\*(?![\w*])/],
  ["code", /(?<!`)`([^`]+)`(?!`)/],
  ["doubtful", /(?<![^\s*])([^\s*]+?)\[\?\]/],
];
const ANY_MARK = new RegExp(MARKS.map(([, { source }]) => source).join("|"));
/** A file's own words that would pass for a mark have backslashes in them. */
const ESCAPED = /\\\[(?:page \d|line \d|picture|hidden|…|\?)[^\]]*\\\]|\\~\\~|^\\[#|]/gi;
/** The patterns take too long over a longer line, which is shown as it is. */
const LONGEST_MARKED = 10_000;

/** @param {string} text @returns {Span[]} */
function spansOf(text) {
  if (text.length > LONGEST_MARKED) return [text];
  // A split gives the text between two marks, and then one place for each style.
  return text.split(ANY_MARK).flatMap((piece, index) => {
    const style = MARKS[(index % (MARKS.length + 1)) - 1]?.[0];
    if (!piece) return [];
    if (!style) return piece.replace(ESCAPED, (words) => words.replaceAll("\\", ""));
    return /** @type {Span} */ ({ style, spans: style === "code" ? [piece] : spansOf(piece) });
  });
}

/** @param {string} text */
const cellsOf = (text) => text.slice(1, -1).split(/(?<!\\)\|/);

/** @param {RawLine} line @returns {Row} */
const rowOf = ({ number, text }) => ({
  number,
  cells: cellsOf(text).map((cell) => spansOf(cell.trim().replaceAll("\\|", "|").replaceAll("<br>", "\n"))),
});

/** From 0 for `A`. @param {string} letters */
export const columnOf = (letters) => [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1;

/** If these lines begin among a table's rows, the rule that its header has under it. @param {RawLine[]} lines */
export function missingRule([first, second]) {
  if (!first || !ROW.test(first.text) || RULE.test(second?.text ?? "")) return undefined;
  // With its first bar, a search would find it from the bar that ends the line above.
  return "--- | ".repeat(Math.min(cellsOf(first.text).length, MOST_COLUMNS_SOUGHT));
}

/** Whether a file of this type is read as it is, so that a `#` or a `*` in it is its own. @param {string} mimeType */
export const isPlain = (mimeType) => /^text\/(?!markdown|csv|tab-|html|rtf|calendar|(x-)?vcard)/.test(mimeType);

/** @param {RawLine[]} lines @returns {Block[]} */
export function plainBlocksOf(lines) {
  const spanned = lines.map(({ number, text }) => ({ number, spans: [text] }));
  return lines.some(({ text }) => text) ? [{ kind: "plain", level: 0, lines: spanned }] : [];
}

/** @param {RawLine[]} lines */
export function blocksOf(lines) {
  /** @type {Block[]} */
  const blocks = [];
  /** @type {Block | undefined} The one that the next line may go on with. */
  let open;
  let fence = "";
  /** @template {Block} Kind @param {Kind} block */
  const begin = (block) => (blocks.push(block), block);
  for (const [index, line] of lines.entries()) {
    const { number, text } = line;
    const [, sign = "", words = text] = /^(#{1,6} | *- )(.*)/s.exec(text) ?? [];
    const isHeader = ROW.test(text) && !RULE.test(text) && RULE.test(lines[index + 1]?.text ?? "");
    if (fence && open?.kind === "code") {
      if (text === fence) [fence, open] = ["", undefined];
      else open.lines.push({ number, spans: [text] });
    } else if (/^`{3,}[\w+#-]+$/.test(text) || (/^`{3,}$/.test(text) && !lines[index - 1]?.text)) {
      fence = text.replace(/[^`]/g, "");
      open = begin({ kind: "code", level: 0, lines: [] });
    } else if (isHeader && open?.kind !== "table") {
      const firstColumn = columnOf(RANGE.exec(lines[index - 2]?.text ?? "")?.[1] ?? "A");
      open = begin({ kind: "table", header: rowOf(line), rows: [], firstColumn });
    } else if (ROW.test(text) && (open?.kind === "table" || (index === 0 && number > 1))) {
      if (open?.kind !== "table") open = begin({ kind: "table", rows: [], firstColumn: 0 });
      if (open.rows.length || !RULE.test(text)) open.rows.push(rowOf(line));
    } else if (!text.trim()) {
      open = undefined;
    } else if (sign) {
      const [kind, level] = sign.startsWith("#")
        ? /** @type {const} */ (["heading", sign.length - 1])
        : /** @type {const} */ (["item", Math.floor(sign.length / 2)]);
      begin({ kind, level, lines: [{ number, spans: spansOf(words) }] });
      open = undefined;
    } else {
      if (open?.kind !== "paragraph") open = begin({ kind: "paragraph", level: 0, lines: [] });
      open.lines.push({ number, spans: spansOf(text) });
    }
  }
  return blocks;
}
