// Telling the user what went wrong.

import { find } from "./dom.js";

/** @param {unknown} error */
export const describe = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error @param {string} [id] The alert to use. By default, the one above the composer. */
export function showProblem(error, id = "problem") {
  Object.assign(find("p", id), { textContent: describe(error), hidden: false });
}

export function clearProblem(id = "problem") {
  find("p", id).hidden = true;
}
