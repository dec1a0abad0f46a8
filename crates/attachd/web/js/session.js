// Whom this tab acts for.

const ending = new AbortController();

export const session = {
  /** Empty while nobody is signed in. */
  did: "",
  /** Whether the user's files are on their PDS. */
  isOnPds: false,
  /** Aborts when the cookie is no longer this user's, and every request with it. */
  ended: ending.signal,
  end() {
    this.did = "";
    ending.abort(new Error("Your session has ended. Sign in again."));
  },
};
