// Starts the page.

import * as api from "./api.js";
import { startChat } from "./chat.js";
import { find } from "./dom.js";
import { showProblem } from "./problem.js";
import { showSignIn } from "./sign-in.js";

const BAD_LINK = "That sign-in link is not valid. Its token may have been revoked.";

/** A reload, unlike a navigation, leaves no page of conversations for the Back button to restore. */
function forget() {
  history.replaceState(null, "", "/");
  location.reload();
}

const cameByBadLink = location.hash === "#bad-link";
if (cameByBadLink) history.replaceState(null, "", "/");

try {
  const { user, atproto } = await api.session();
  if (user) {
    // A reload would repeat for ever where the cookie is good and the user's session with their PDS has ended.
    const signInAgain = () => showSignIn(atproto, "Your session has ended. Sign in again.");
    api.auth.addEventListener("expired", signInAgain, { once: true });
    find("span", "user").textContent = user.name;
    find("button", "sign-out").onclick = () => api.signOut().then(forget, showProblem);
    startChat(...(await Promise.all([api.models(), api.limits()])));
    if (cameByBadLink) showProblem(`${BAD_LINK} You are still signed in as ${user.name}.`);
  } else {
    showSignIn(atproto, cameByBadLink ? BAD_LINK : "");
  }
} catch (error) {
  if (find("section", "sign-in").hidden) showProblem(error, "fatal");
}
