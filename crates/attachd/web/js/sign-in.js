// The sign-in forms.

import * as api from "./api.js";
import { find } from "./dom.js";
import { showProblem } from "./problem.js";

/** The whole sign-in link may be pasted. @param {string} typed */
const tokenIn = (typed) => new URLSearchParams(typed.trim().split("?")[1]).get("token") ?? typed;

/** @param {boolean} atproto Whether the server takes atproto accounts. @param {string} reason Shown unless empty. */
export function showSignIn(atproto, reason) {
  const token = find("input", "token");
  const handleForm = find("form", "handle-form");
  find("section", "sign-in").hidden = false;
  handleForm.hidden = !atproto;
  token.focus();
  if (reason) showProblem(reason, "sign-in-error");

  find("form", "token-form").onsubmit = (event) => {
    event.preventDefault();
    api.signIn(tokenIn(token.value)).then(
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
