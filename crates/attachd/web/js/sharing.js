// The dialog that sets who may read a conversation.

import * as api from "./api.js";
import { copyButton } from "./code-block.js";
import { find } from "./dom.js";
import { clearProblem, showProblem } from "./problem.js";
import { sharedLink } from "./routes.js";
import { session } from "./session.js";

/** @import { Audience } from "./types.js" */

const SCOPE = "They get the branch that you are on, and no earlier version of a message.";
const SCOPE_ON_A_PDS =
  "Your PDS lets them read every version of every message, and its files. This page shows them only the branch " +
  "that you are on, but another app may show the rest. Delete any message that they must not see.";

/**
 * Closing the dialog saves what it shows, so a choice is never lost.
 * @param {{ base: string, skey: string }} conversation @param {(audience: Audience) => void} onSaved
 */
export async function showSharing({ base, skey }, onSaved) {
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

  let isChanged = false;
  /** False if the server refuses. */
  async function save() {
    const [wanted, named] = [mode.value, members.value];
    const people = named.split(",").map((name) => name.trim().replace(/^@/, ""));
    try {
      if (wanted === "people" && !people.some(Boolean))
        throw new Error("Name at least one person, or choose “Only me”.");
      const saved = await api.share(base, wanted, wanted === "people" ? people.filter(Boolean) : undefined);
      onSaved(saved);
      if (mode.value !== wanted || members.value !== named) return false;
      draw(saved);
      isChanged = false;
      status.textContent = "Saved.";
      return true;
    } catch (error) {
      showProblem(error, "sharing-error");
      return false;
    }
  }

  draw(await api.audience(base));
  status.textContent = "";
  link.value = sharedLink(session.did, skey);
  link.onfocus = () => link.select();
  find("span", "link-copy").replaceChildren(copyButton(() => link.value, "link"));
  find("p", "sharing-scope").textContent = session.isOnPds ? SCOPE_ON_A_PDS : SCOPE;
  form.oninput = () => {
    isChanged = true;
    status.textContent = "";
    showMembers();
    // Ending access does not wait.
    if (mode.value === "private") void save();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    void save();
  };
  const dialog = find("dialog", "sharing");
  /** @param {Event} event */
  const close = async (event) => {
    event.preventDefault();
    if (!isChanged || (await save())) dialog.close();
  };
  find("button", "sharing-close").onclick = close;
  dialog.oncancel = close;
  dialog.showModal();
}
