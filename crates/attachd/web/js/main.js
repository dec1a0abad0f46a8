// Starts the page.

import * as api from "./api.js";
import { App } from "./app.js";
import { connection } from "./connection.js";
import { find } from "./dom.js";
import { dropAllFiles } from "./kept-files.js";
import { showProblem } from "./problem.js";
import { session } from "./session.js";
import { showSignIn } from "./sign-in.js";
import { onNews, tellTabs } from "./tabs.js";

/** Why the server did not follow a sign-in link, by the fragment that it redirects to. */
const LINK_PROBLEMS = new Map([
  ["#bad-link", "That sign-in link is not valid. It may have been used already, or have expired."],
  ["#other-user", "That sign-in link is another user's. To use it, sign out first."],
]);

/** Leaves nothing in the browser. The server asks for that too, but over plain HTTP is not obeyed. */
async function forget() {
  session.ended.onabort = null;
  session.end();
  tellTabs({ type: "user", did: "" });
  localStorage.clear();
  sessionStorage.clear();
  await dropAllFiles();
  // A reload, unlike a navigation, leaves no page of conversations for the Back button to restore.
  history.replaceState(null, "", "/");
  location.reload();
}

const linkProblem = LINK_PROBLEMS.get(location.hash) ?? "";
if (linkProblem) history.replaceState(null, "", "/");

try {
  const { user, ...ways } = await api.visit();
  if (user) {
    session.did = user.did;
    session.isOnPds = user.storage === "pds";
    // A reload would repeat for ever where the cookie is good and the user's session with their PDS has ended.
    session.ended.onabort = () => {
      for (const dialog of document.querySelectorAll("dialog")) dialog.close();
      find("div", "app").hidden = true;
      showSignIn(ways, session.ended.reason.message);
    };
    tellTabs({ type: "user", did: user.did });
    onNews((news) => news.type === "user" && news.did !== user.did && session.end());
    find("span", "user").textContent = user.displayName;
    find("button", "sign-out").onclick = () => api.signOut().then(forget, showProblem);
    new App(...(await Promise.all([api.models(), api.limits()])));
    if (linkProblem) showProblem(`${linkProblem} You are still signed in as ${user.displayName}.`);
  } else {
    showSignIn(ways, linkProblem);
  }
} catch (error) {
  if (!session.ended.aborted) {
    showProblem(error, "fatal");
    connection.addEventListener("restored", () => location.reload());
  }
}
