// A browser has six connections to a server, for all its tabs. Long requests may hold four of them.

import { sleep } from "./connection.js";

const RETRY_MS = 100;
/** Web Locks need HTTPS or loopback. Without them each tab counts for itself, and so takes fewer. */
const SLOTS_OF_A_KIND = "locks" in navigator ? 2 : 1;
/** @type {Set<string>} */
const heldHere = new Set();

/** @param {string} name @returns {Promise<(() => void) | undefined>} */
async function lock(name) {
  if ("locks" in navigator) {
    return new Promise((resolve) => {
      void navigator.locks.request(name, { ifAvailable: true }, (granted) =>
        granted ? new Promise((release) => resolve(() => release(undefined))) : resolve(undefined),
      );
    });
  }
  if (heldHere.has(name)) return undefined;
  heldHere.add(name);
  return () => heldHere.delete(name);
}

/** Takes a slot if one is free, and returns the function that gives it back. @param {"upload" | "stream"} kind */
export async function freeSlot(kind) {
  for (let slot = 0; slot < SLOTS_OF_A_KIND; slot++) {
    const release = await lock(`attachd.${kind}.${slot}`);
    if (release) return release;
  }
  return undefined;
}

/** Waits for a slot. @param {"upload" | "stream"} kind @param {AbortSignal} signal */
export async function nextSlot(kind, signal) {
  for (;;) {
    signal.throwIfAborted();
    const release = await freeSlot(kind);
    if (release) return release;
    await sleep(RETRY_MS);
  }
}
