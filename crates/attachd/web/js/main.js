// Starts the page: the sign-in form, or the chat.

import * as api from "./api.js";
import { startChat } from "./chat.js";
import { find } from "./dom.js";
import { showProblem } from "./problem.js";
import { showSignIn } from "./sign-in.js";

/** A reload, unlike a navigation, leaves no page of conversations for the Back button to restore. */
function forget() {
  history.replaceState(null, "", "/");
  location.reload();
}

try {
  const { user, atproto } = await api.session();
  if (user) {
    api.auth.addEventListener("expired", () => location.reload());
    find("span", "user").textContent = user.name;
    find("button", "sign-out").onclick = () => api.signOut().then(forget, showProblem);
    startChat(...(await Promise.all([api.models(), api.limits()])));
  } else {
    showSignIn(atproto);
  }
} catch (error) {
  showProblem(error, "fatal");
}
