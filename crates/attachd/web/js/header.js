// The bar over the open view.

import { find, setText } from "./dom.js";
import { personName } from "./format.js";
import { showProblem } from "./problem.js";

/** @import { Person } from "./types.js" */

/**
 * @typedef {object} Heading
 * @property {string | null} [title]
 * @property {string} [untitled] What stands for a title that it lacks.
 * @property {{ rename: () => Promise<void>, share: () => Promise<void> }} [actions] Only an owner has them.
 * @property {Person} [owner] Of what another user has shared.
 * @property {boolean} [isShared]
 * @property {boolean} [hasPicker]
 */

/** @param {Heading} heading */
export function drawHeader({ title, untitled = "", actions, owner, isShared, hasPicker }) {
  setText(find("h1", "title"), title ?? untitled);
  document.title = title ? `${title} · attachd` : "attachd";
  for (const action of /** @type {const} */ (["rename", "share"])) {
    const button = find("button", action);
    button.hidden = !actions;
    button.onclick = () => actions?.[action]().catch(showProblem);
  }
  find("span", "shared-mark").hidden = !isShared;
  find("div", "picker").hidden = !hasPicker;
  find("p", "shared-by").hidden = !owner;
  setText(find("p", "shared-by"), owner ? `Shared by ${personName(owner)}. You can only read it.` : "");
}
