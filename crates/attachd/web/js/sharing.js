// The dialog that sets who may read a conversation.

import * as api from "./api.js";
import { copyButton } from "./code-block.js";
import { find } from "./dom.js";
import { clearProblem, showProblem } from "./problem.js";
import { sharedLink } from "./routes.js";
import { session } from "./session.js";

/** @import { Audience } from "./types.js" */

/** @param {{ base: string, skey: string }} conversation */
export async function showSharing({ base, skey }) {
  const form = find("form", "sharing-form");
  const mode = /** @type {RadioNodeList} */ (form.elements.namedItem("mode"));
  const members = find("input", "members");
  const link = find("input", "share-link");
  const status = find("p", "sharing-status");
  const showMembers = () => (find("label", "members-field").hidden = mode.value !== "people");

  /** @param {Audience} audience */
  function draw(audience) {
    mode.value = audience.mode;
    members.value = audience.members.map(({ did, handle }) => handle ?? did).join(", ");
    find("div", "link-field").hidden = audience.mode === "private";
    showMembers();
    clearProblem("sharing-error");
  }

  draw(await api.audience(base));
  status.textContent = "";
  link.value = sharedLink(session.did, skey);
  link.onfocus = () => link.select();
  find("span", "link-copy").replaceChildren(copyButton(() => link.value, "link"));
  form.oninput = () => {
    status.textContent = "";
    showMembers();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const people = members.value.split(",").map((name) => name.trim().replace(/^@/, ""));
    try {
      draw(await api.share(base, mode.value, mode.value === "people" ? people.filter(Boolean) : undefined));
      status.textContent = "Saved.";
    } catch (error) {
      showProblem(error, "sharing-error");
    }
  };
  const dialog = find("dialog", "sharing");
  find("button", "sharing-close").onclick = () => dialog.close();
  dialog.showModal();
}
