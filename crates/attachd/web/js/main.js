// Starts the page.

import * as api from "./api.js";
import { startChat } from "./chat.js";
import { find } from "./dom.js";
import { showProblem } from "./problem.js";
import { showSignIn } from "./sign-in.js";

/** Why the server did not follow a sign-in link, by the fragment that it redirects to. */
const LINK_PROBLEMS = new Map([
  ["#bad-link", "That sign-in link is not valid. Its token may have been revoked."],
  ["#other-user", "That sign-in link is another user's. To use it, sign out first."],
]);

/** A reload, unlike a navigation, leaves no page of conversations for the Back button to restore. */
function forget() {
  history.replaceState(null, "", "/");
  location.reload();
}

const linkProblem = LINK_PROBLEMS.get(location.hash) ?? "";
if (linkProblem) history.replaceState(null, "", "/");

try {
  const { user, atproto } = await api.session();
  if (user) {
    // A reload would repeat for ever where the cookie is good and the user's session with their PDS has ended.
    const signInAgain = () => showSignIn(atproto, "Your session has ended. Sign in again.");
    api.auth.addEventListener("expired", signInAgain, { once: true });
    find("span", "user").textContent = user.name;
    find("button", "sign-out").onclick = () => api.signOut().then(forget, showProblem);
    startChat(...(await Promise.all([api.models(), api.limits()])));
    if (linkProblem) showProblem(`${linkProblem} You are still signed in as ${user.name}.`);
  } else {
    showSignIn(atproto, linkProblem);
  }
} catch (error) {
  if (find("section", "sign-in").hidden) showProblem(error, "fatal");
}
