// The sign-in forms.

import * as api from "./api.js";
import { find } from "./dom.js";
import { showProblem } from "./problem.js";

/** The whole sign-in link may be pasted. @param {string} typed */
const tokenIn = (typed) => new URLSearchParams(typed.trim().split("?")[1]).get("token") ?? typed;

/** @param {{ atproto: boolean, oidc: boolean }} ways Those that the server offers beside tokens. @param {string} reason Shown unless empty. */
export function showSignIn({ atproto, oidc }, reason) {
  const token = find("input", "token");
  const handleForm = find("form", "handle-form");
  find("section", "sign-in").hidden = false;
  handleForm.hidden = !atproto;
  find("div", "single-sign-on").hidden = !oidc;
  find("button", "token-submit").classList.toggle("primary", !oidc);
  (oidc ? find("a", "oidc") : token).focus();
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
