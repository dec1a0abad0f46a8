// How far the uploads into the open collection are, and which of them failed.

import { el, find, setText } from "./dom.js";
import { counted } from "./format.js";

/** @import { Filling } from "./filling.js" */

const MOST_LISTED = 20;

/** @param {Filling} filling */
function drawSending({ done, left, sending }) {
  find("div", "filling").hidden = !left;
  const total = done + left;
  setText(find("span", "filling-count"), `Uploading: ${done.toLocaleString()} of ${counted(total, "file")}`);
  const partly = [...sending.values()].reduce((sum, fraction) => sum + fraction, 0);
  Object.assign(find("progress", "filling-progress"), { max: total || 1, value: done + partly });
  const names = [...sending].map(([{ path }, fraction]) => `${path} (${Math.round(100 * fraction)}%)`);
  setText(find("p", "filling-names"), names.join(", "));
}

/** @param {Filling} filling */
function drawRefused({ refused }) {
  find("div", "refused").hidden = !refused.size;
  setText(find("strong", "refused-count"), `${counted(refused.size, "file")} could not be uploaded.`);
  const lines = [...refused].slice(0, MOST_LISTED).map(([{ path }, reason]) => `${path}: ${reason}`);
  if (refused.size > MOST_LISTED) lines.push(`And ${(refused.size - MOST_LISTED).toLocaleString()} more.`);
  find("ul", "refused-files").replaceChildren(...lines.map((line) => el("li", {}, line)));
}

/** @param {Filling} filling @param {AbortSignal} signal Ends the showing. */
export function showFilling(filling, signal) {
  const draw = () => {
    drawSending(filling);
    drawRefused(filling);
  };
  /** The button that was pressed goes away. @param {() => void} act */
  const pressing = (act) => () => {
    act();
    find("p", "collection-counts").focus();
  };
  find("button", "filling-stop").onclick = pressing(() => filling.stop());
  find("button", "refused-retry").onclick = pressing(() => filling.retry());
  find("button", "refused-dismiss").onclick = pressing(() => filling.dismiss());
  filling.addEventListener("change", draw, { signal });
  draw();
}
