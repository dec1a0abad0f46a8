// The dialog that sets who may read a conversation or a collection.

import * as api from "./api.js";
import { copyButton } from "./code-block.js";
import { find } from "./dom.js";
import { personName } from "./format.js";
import { clearProblem, showProblem } from "./problem.js";
import { collectionLink, sharedLink } from "./routes.js";
import { session } from "./session.js";

/** @import { Audience, Person } from "./types.js" */

/**
 * @typedef {object} Subject
 * @property {string} kind
 * @property {string} question
 * @property {string} scope What a reader gets.
 * @property {string} link
 * @property {boolean} mayBePublic
 * @property {Audience} audience
 * @property {(mode: string, members?: string[]) => Promise<Audience>} save
 */

const SCOPE = "They get the branch that you are on, and no earlier version of a message.";
const SCOPE_ON_A_PDS =
  "Your PDS lets them read every version of every message, and its files. This page shows them only the branch " +
  "that you are on, but another app may show the rest. Delete any message that they must not see.";

/** @param {{ base: string, skey: string }} conversation @param {(audience: Audience) => void} onSaved */
export async function shareConversation({ base, skey }, onSaved) {
  showSharing({
    kind: "conversation",
    question: "Who may read it, with its files and later messages?",
    scope: session.isOnPds ? SCOPE_ON_A_PDS : SCOPE,
    link: sharedLink(session.did, skey),
    mayBePublic: true,
    audience: await api.audience(base),
    async save(mode, members) {
      const saved = await api.share(base, mode, members);
      onSaved(saved);
      return saved;
    },
  });
}

/** @param {string} id */
export async function shareCollection(id) {
  /** @param {Person[]} members */
  const audienceOf = (members) => ({ mode: members.length ? "people" : "private", members });
  showSharing({
    kind: "collection",
    question: "Who may read it, with the files that are added later?",
    scope: "They can open and search its files, and ask about them. Whoever you take off loses it at once.",
    link: `${location.origin}/${collectionLink(id)}`,
    mayBePublic: false,
    audience: audienceOf(await api.readers(id)),
    save: async (_, members = []) => audienceOf(await api.setReaders(id, members)),
  });
}

/** Closing the dialog saves what it shows, so a choice is never lost. @param {Subject} subject */
function showSharing(subject) {
  const form = find("form", "sharing-form");
  const mode = /** @type {RadioNodeList} */ (form.elements.namedItem("mode"));
  const members = find("input", "members");
  const link = find("input", "share-link");
  const status = find("p", "sharing-status");
  const showMembers = () => (find("label", "members-field").hidden = mode.value !== "people");

  /** @param {Audience} audience */
  function draw(audience) {
    mode.value = audience.mode;
    members.value = audience.members.map(personName).join(", ");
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
      const saved = await subject.save(wanted, wanted === "people" ? people.filter(Boolean) : undefined);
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

  draw(subject.audience);
  find("h2", "sharing-title").textContent = `Share this ${subject.kind}`;
  find("legend", "sharing-question").textContent = subject.question;
  find("label", "sharing-public").hidden = !subject.mayBePublic;
  status.textContent = "";
  link.value = subject.link;
  link.onfocus = () => link.select();
  find("span", "link-copy").replaceChildren(copyButton(() => link.value, "link"));
  find("p", "sharing-scope").textContent = subject.scope;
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
