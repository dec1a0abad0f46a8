// Requests that name their user, and that end when the connection goes silent.

import { connection } from "./connection.js";
import { session } from "./session.js";

/** Over twice the time between a stream's keep-alive comments. */
export const SILENCE_MS = 35_000;

/** The server's answer was no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} code @param {string} message */
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** @param {unknown} error @param {number[]} statuses */
export const hasStatus = (error, ...statuses) => error instanceof Refusal && statuses.includes(error.status);

/** Whether the server surely did nothing, and would say the same again. @param {unknown} error */
export const isFinal = (error) => error instanceof Refusal && error.status < 500;

function unreachable() {
  connection.lose();
  return new Error("The server could not be reached. Check the connection and try again.");
}

/** @param {number} status @param {string} body */
function refusal(status, body) {
  if (status === 401 && session.did) session.end();
  try {
    const { error, message } = JSON.parse(body);
    if (message) return new Refusal(status, error, message);
  } catch {
    // A proxy's error page is not JSON.
  }
  if ([502, 503, 504].includes(status)) return unreachable();
  return new Refusal(status, "", `The server answered with status ${status}.`);
}

/** @returns {Record<string, string>} */
const userHeader = () => (session.did ? { "X-Attachd-User": session.did } : {});

/** Its signal aborts when it has not been fed for a time. */
class Watchdog {
  #controller = new AbortController();
  #timer = 0;
  signal = this.#controller.signal;

  feed(ms = SILENCE_MS) {
    this.stop();
    this.#timer = setTimeout(() => this.#controller.abort(), ms);
  }

  stop() {
    clearTimeout(this.#timer);
  }
}

/** Once a session has ended, this tab may only sign in. @param {string} url @param {AbortSignal | null} [signal] */
function inSession(url, signal) {
  const signals = signal ? [signal] : [];
  if (url !== "/api/session") signals.push(session.ended);
  return AbortSignal.any(signals);
}

/**
 * A response's text, as it arrives.
 * @param {string} url @param {Omit<RequestInit, "headers"> & { headers?: Record<string, string> }} init
 */
export async function* pieces(url, init) {
  const wanted = inSession(url, init.signal);
  const watchdog = new Watchdog();
  try {
    watchdog.feed();
    const signal = AbortSignal.any([wanted, watchdog.signal]);
    // The HTTP cache would make a request wait for another tab's to the same address.
    const headers = { ...init.headers, ...userHeader() };
    const response = await fetch(url, { ...init, headers, signal, cache: "no-store" });
    if (!response.ok) throw refusal(response.status, await response.text());
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
      watchdog.feed();
      yield piece.value;
    }
  } catch (error) {
    wanted.throwIfAborted();
    throw error instanceof Refusal ? error : unreachable();
  } finally {
    watchdog.stop();
  }
}

/** @param {string} method @param {string} url @param {object} [body] @param {Record<string, string>} [headers] */
export async function call(method, url, body, headers = {}) {
  const json = body && { headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let text = "";
  for await (const piece of pieces(url, { method, ...json })) text += piece;
  return text ? JSON.parse(text) : undefined;
}

/**
 * Uses XMLHttpRequest because `fetch` does not report an upload's progress.
 * @param {string} url @param {File} file
 * @param {object} options
 * @param {Record<string, string>} options.headers
 * @param {number} options.answerMs How long the answer may take after the last byte.
 * @param {(fraction: number) => void} options.onProgress
 * @param {AbortSignal} options.signal
 */
export function postFile(url, file, { headers, answerMs, onProgress, signal }) {
  const wanted = inSession(url, signal);
  const watchdog = new Watchdog();
  wanted.throwIfAborted();
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", url);
    for (const [name, value] of Object.entries({ ...headers, ...userHeader() })) xhr.setRequestHeader(name, value);
    xhr.upload.onprogress = (event) => {
      watchdog.feed();
      onProgress(event.total ? event.loaded / event.total : 0);
    };
    xhr.upload.onload = () => {
      watchdog.feed(answerMs);
      onProgress(1);
    };
    xhr.onload = () => (xhr.status < 300 ? resolve(xhr.responseText) : reject(refusal(xhr.status, xhr.responseText)));
    xhr.onerror = xhr.onabort = () => reject(wanted.aborted ? wanted.reason : unreachable());
    xhr.onloadend = () => watchdog.stop();
    for (const reason of [wanted, watchdog.signal]) reason.addEventListener("abort", () => xhr.abort());
    watchdog.feed();
    xhr.send(file);
  }).then(JSON.parse);
}
