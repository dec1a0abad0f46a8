// Every request that the page makes.

/** @import { BlobRef, Conversation, Limits, Model, Part, ReplyEvent, Session, Thread } from "./types.js" */

const UNREACHABLE = "The server could not be reached. Check the connection and try again.";
const UNREADABLE = "This is a folder, or a file that has changed or moved. Attach the file itself.";

/** Fires `expired` when the server no longer accepts the cookie. */
export const auth = new EventTarget();

/** @param {number} status @param {string} body */
function refusal(status, body) {
  let message;
  try {
    message = JSON.parse(body).message;
  } catch {
    // A proxy's error page is not JSON.
  }
  if (status === 401) auth.dispatchEvent(new Event("expired"));
  return new Error(message ?? `The server answered with status ${status}.`);
}

/** @param {string} url @param {RequestInit} init */
async function request(url, init) {
  const response = await fetch(url, init).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

/** @param {string} method @param {string} path @param {object} [body] */
async function call(method, path, body) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const text = await (await request(`/api${path}`, { method, ...json })).text();
  return text ? JSON.parse(text) : undefined;
}

/** @returns {Promise<Session>} */
export const session = () => call("GET", "/session");

/** @param {string} token */
export const signIn = (token) => call("POST", "/session", { token });

export const signOut = () => call("DELETE", "/session");

/** @returns {Promise<Model[]>} */
export const models = async () => (await call("GET", "/models")).models;

/** @returns {Promise<Limits>} */
export const limits = () => call("GET", "/attachments/types");

/** @param {string} cursor @returns {Promise<{ conversations: Conversation[], cursor?: string }>} */
export const conversations = (cursor) => call("GET", `/conversations?cursor=${encodeURIComponent(cursor)}`);

/** @returns {Promise<Conversation>} */
export const createConversation = () => call("POST", "/conversations");

/** @param {string} skey @returns {Promise<Thread>} */
export const conversation = (skey) => call("GET", `/conversations/${skey}`);

/** @param {string} skey */
export const deleteConversation = (skey) => call("DELETE", `/conversations/${skey}`);

/**
 * @param {string} skey @param {Part[]} parts @param {string} model
 * @returns {Promise<{ rkey: string, replyRkey: string }>}
 */
export const send = (skey, parts, model) =>
  call("POST", `/conversations/${skey}/messages`, { parts, generation: { model: { id: model } } });

/** @param {string} skey @param {string} rkey */
export const cancel = (skey, rkey) => call("POST", `/conversations/${skey}/messages/${rkey}/cancel`);

/** @param {string} text @returns {Part} */
export const textPart = (text) => ({ $type: "network.sharedcomputer.chat.defs#textPart", text });

/** @param {string} skey @param {BlobRef} blob */
export const blobUrl = (skey, blob) => `/api/conversations/${skey}/blobs/${encodeURIComponent(blob.ref.$link)}`;

/** The text in a blob's first bytes. @param {string} url @param {number} bytes */
export async function blobText(url, bytes) {
  return bytes ? (await request(url, { headers: { Range: `bytes=0-${bytes - 1}` } })).text() : "";
}

/**
 * Uses XMLHttpRequest because `fetch` does not report an upload's progress.
 * @param {File} file @param {(fraction: number) => void} onProgress @param {AbortSignal} signal
 * @returns {Promise<Part>}
 */
export async function upload(file, onProgress, signal) {
  // A dropped folder arrives as a File, whose failed upload would look like a network fault.
  const reader = file.stream().getReader();
  await reader.read().catch(() => Promise.reject(new Error(UNREADABLE)));
  await reader.cancel();
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", "/api/attachments");
    xhr.setRequestHeader("X-Filename", encodeURIComponent(file.name));
    xhr.upload.onprogress = (event) => onProgress(event.total ? event.loaded / event.total : 0);
    xhr.upload.onload = () => onProgress(1);
    xhr.onload = () => {
      if (xhr.status === 201) resolve(JSON.parse(xhr.responseText).part);
      else reject(refusal(xhr.status, xhr.responseText));
    };
    xhr.onerror = () => reject(new Error(UNREACHABLE));
    xhr.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => xhr.abort());
    xhr.send(file);
  });
}

/**
 * Follows a reply, and returns a function that stops following.
 * @param {string} skey @param {string} rkey
 * @param {() => void} onStart Called at each connection, since the server then starts from the beginning.
 * @param {(event: ReplyEvent) => void} onEvent
 */
export function follow(skey, rkey, onStart, onEvent) {
  const source = new EventSource(`/api/conversations/${skey}/messages/${rkey}/stream`);
  source.onopen = onStart;
  source.onerror = () => {
    if (source.readyState !== EventSource.CLOSED) return;
    onEvent({ type: "status", status: "error", error: "The connection was lost. Reload to see the rest." });
  };
  for (const type of ["delta", "part", "notice", "status"]) {
    source.addEventListener(type, (event) => {
      if (type === "status") source.close();
      onEvent(JSON.parse(event.data));
    });
  }
  return () => source.close();
}
