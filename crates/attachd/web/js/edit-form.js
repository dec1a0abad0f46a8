// The form that edits a message. The tab keeps what it holds through a reload.

import { textPart } from "./api.js";
import { el, iconButton } from "./dom.js";
import { tidy } from "./draft.js";
import { badge, collectionBadge, fileName } from "./file-card.js";

/** @import { MessageContext } from "./thread.js" */
/** @import { Part } from "./types.js" */
/** @typedef {{ text: string, removed: number[] }} Edit `removed` counts among the message's files. */

/** @param {MessageContext} context */
const keyOf = ({ base, rkey }) => `attachd.edit.${base}.${rkey}`;

/** @param {MessageContext} context @returns {Edit | null} */
export const keptEdit = (context) => JSON.parse(sessionStorage.getItem(keyOf(context)) ?? "null");

/**
 * The files go again as the parts that they are, with no new upload.
 * @param {MessageContext} context @param {Part[]} files @param {Edit} edit @param {() => void} onClose
 */
export function editForm(context, files, { text, removed }, onClose) {
  const keep = () => {
    try {
      sessionStorage.setItem(keyOf(context), JSON.stringify({ text: box.value, removed }));
    } catch {
      // The browser's storage is full. The edit lasts as long as the page.
    }
  };
  const close = () => {
    sessionStorage.removeItem(keyOf(context));
    onClose();
  };
  const box = el("textarea", { value: text, ariaLabel: "Edited text", dir: "auto", rows: 3, oninput: keep });
  const cards = files.map(({ id, name = "file" }, index) => {
    const remove = iconButton("close", `Remove ${name}`, () => {
      removed.push(index);
      card.hidden = true;
      keep();
      box.focus();
    });
    const about = el("div", { className: "about" }, el("span", { className: "name" }, fileName(name)));
    const tile = id ? collectionBadge() : badge(name);
    const card = el("div", { className: "card", hidden: removed.includes(index) }, tile, about, remove);
    return card;
  });
  const send = el("button", { className: "button primary" }, "Send again");
  const cancel = el("button", { type: "button", className: "button", onclick: close }, "Cancel");
  const buttons = el("div", { className: "buttons" }, cancel, send);
  const form = el("form", { className: "edit" }, el("div", { className: "cards" }, ...cards), box, buttons);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const parts = files.filter((_, index) => !removed.includes(index));
    if (box.value.trim()) parts.push(textPart(tidy(box.value)));
    if (await context.resend?.(parts)) close();
  };
  box.onkeydown = (event) => {
    if (event.key === "Escape") close();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  return form;
}
