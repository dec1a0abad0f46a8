// The sign-in forms.

import * as api from "./api.js";
import { find } from "./dom.js";
import { showProblem } from "./problem.js";

/** @param {boolean} atproto Whether the server takes atproto accounts. */
export function showSignIn(atproto) {
  const token = find("input", "token");
  const handleForm = find("form", "handle-form");
  find("section", "sign-in").hidden = false;
  handleForm.hidden = !atproto;
  token.focus();

  if (location.hash === "#bad-link") {
    showProblem("That sign-in link is not valid. Its token may have been revoked.", "sign-in-error");
    history.replaceState(null, "", "/");
  }

  find("form", "token-form").onsubmit = (event) => {
    event.preventDefault();
    api.signIn(token.value).then(
      () => location.reload(),
      (error) => showProblem(error, "sign-in-error"),
    );
  };

  // Not a form submission, which the page's policy would stop at the redirect to the account's server.
  handleForm.onsubmit = (event) => {
    event.preventDefault();
    const handle = find("input", "handle").value.trim().replace(/^@/, "");
    location.assign(`/auth/atproto/login?${new URLSearchParams({ handle })}`);
  };
}
