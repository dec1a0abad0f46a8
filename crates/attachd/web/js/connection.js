// Whether the server answers. While it does not, the page says so and keeps asking.

import { find } from "./dom.js";

const PROBE_MS = 1500;
const PROBE_TIMEOUT_MS = 5000;

/** @param {number} ms @returns {Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const answers = () =>
  fetch("/healthz", { cache: "no-store", signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }).then(
    (response) => response.ok,
    () => false,
  );

/** Fires `restored`. */
class Connection extends EventTarget {
  /** @type {Promise<void> | undefined} */
  #outage;

  /** Called when a request got no answer. */
  lose() {
    this.#outage ??= this.#probe();
  }

  get isLost() {
    return Boolean(this.#outage);
  }

  /** Settles once the server answers. */
  async ready() {
    await this.#outage;
  }

  async #probe() {
    const banner = find("p", "offline");
    banner.textContent = "The connection to the server is lost. Reconnecting…";
    do await sleep(PROBE_MS);
    while (!(await answers()));
    banner.textContent = "";
    this.#outage = undefined;
    this.dispatchEvent(new Event("restored"));
  }
}

export const connection = new Connection();
