// Short questions to the user.

import { find } from "./dom.js";

/** The value of the button that closed it. @param {HTMLDialogElement} dialog @returns {Promise<string>} */
function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/** @param {string} kind @param {string} consequence */
export async function confirmDeletion(kind, consequence) {
  find("h2", "confirm-title").textContent = `Delete this ${kind}?`;
  find("p", "confirm-text").textContent = `${consequence} This cannot be undone.`;
  return (await ask(find("dialog", "confirm"))) === "delete";
}

/** The new title, or "" if the user cancels. @param {string} kind @param {string} title */
export async function askTitle(kind, title) {
  find("h2", "renaming-title").textContent = `Rename this ${kind}`;
  const [dialog, input] = [find("dialog", "renaming"), find("input", "new-title")];
  find("button", "renaming-cancel").onclick = () => dialog.close();
  input.value = title;
  const answer = ask(dialog);
  input.select();
  return (await answer) === "save" ? input.value.trim() : "";
}
