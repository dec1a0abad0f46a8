// The routes that the page calls. A `base` is the address of a conversation, the user's own or a shared one.

import { SILENCE_MS, call, pieces, postFile } from "./http.js";
import { session } from "./session.js";

/** @import { Located } from "./folders.js" */
/** @import * as T from "./types.js" */

/** For an upload that is answered only once it has been read. */
const READING_MS = 600_000;

/** @param {Record<string, string | number>} fields */
const query = (fields) =>
  new URLSearchParams(Object.entries(fields).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));

/** Not `randomUUID`, which needs HTTPS. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {string} text @returns {T.Part} */
export const textPart = (text) => ({ $type: "network.sharedcomputer.chat.defs#textPart", text });

/** @returns {Promise<T.Visit>} */
export const visit = () => call("GET", "/api/session");

/** @param {string} token */
export const signIn = (token) => call("POST", "/api/session", { token });

export const signOut = () => call("DELETE", "/api/session");

/** @returns {Promise<T.Model[]>} */
export const models = async () => (await call("GET", "/api/models")).models;

/** @returns {Promise<T.Limits>} */
export const limits = () => call("GET", "/api/attachments/types");

/** @param {string} skey @param {string} [owner] */
export const baseOf = (skey, owner) =>
  owner ? `/api/shared/${encodeURIComponent(owner)}/${skey}` : `/api/conversations/${skey}`;

/**
 * @param {string} q @param {string} cursor @param {number} limit At most 200.
 * @returns {Promise<{ conversations: T.Listed[], cursor?: string }>}
 */
export const conversations = (q, cursor, limit) =>
  call("GET", `/api/conversations?${query({ order: "used", q, cursor, limit })}`);

/** @returns {Promise<string>} */
export const createConversation = async () => (await call("POST", "/api/conversations")).skey;

/**
 * The end of the owner's branch, or of what leads to the message `before`.
 * @param {string} base @param {number} limit @returns {Promise<T.Window>}
 */
export const messages = (base, limit, before = "") =>
  call("GET", `${base}?${query({ branch: "true", limit, before })}`);

/** @param {string} base @param {string} rkey @returns {Promise<T.Message>} */
export const message = async (base, rkey) => (await call("GET", `${base}/messages/${rkey}`)).value;

/** @param {string} base @param {string} title */
export const rename = (base, title) => call("PATCH", base, { title });

/** @param {string} base @param {string} head */
export const chooseBranch = (base, head) => call("PATCH", base, { head });

/** @param {string} base @param {string} rkey */
export const deleteMessage = (base, rkey) => call("DELETE", `${base}/messages/${rkey}`);

/** @param {string} base */
export const deleteConversation = (base) => call("DELETE", base);

/** @param {string} base @param {T.Sending} sending @returns {Promise<T.Sent>} */
export const send = (base, { key, parts, parent, model }) =>
  call("POST", `${base}/messages`, { parts, parent, generation: { model: { id: model } } }, { "Idempotency-Key": key });

/**
 * @param {string} base @param {string} rkey @param {string} model @param {string} key
 * @param {boolean} reviewFiles Has the model first read every part of the files.
 * @returns {Promise<T.Sent>}
 */
export const regenerate = (base, rkey, model, key, reviewFiles) =>
  call(
    "POST",
    `${base}/messages/${rkey}/regenerate`,
    { model: { id: model }, reviewFiles },
    { "Idempotency-Key": key },
  );

/** @param {string} base @param {string} rkey */
export const cancel = (base, rkey) => call("POST", `${base}/messages/${rkey}/cancel`);

/**
 * A reply's events from its start, in the batches that they arrive in.
 * @param {string} base @param {string} rkey @param {AbortSignal} signal @returns {AsyncGenerator<T.ReplyEvent[]>}
 */
export async function* events(base, rkey, signal) {
  let unfinished = "";
  for await (const piece of pieces(`${base}/messages/${rkey}/stream`, { signal })) {
    const lines = (unfinished + piece).split("\n");
    unfinished = lines.pop() ?? "";
    yield lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length)));
  }
}

/** @param {string} base @returns {Promise<T.Audience>} */
export const audience = (base) => call("GET", `${base}/sharing`);

/** @param {string} base @param {string} mode @param {string[]} [members] @returns {Promise<T.Audience>} */
export const share = (base, mode, members) => call("PUT", `${base}/sharing`, { mode, members });

/** @param {string} base @param {string} cid */
export const blobUrl = (base, cid) => `${base}/blobs/${encodeURIComponent(cid)}`;

/** @param {string} blob @returns {Promise<T.Outline>} */
export const outline = (blob) => call("GET", `${blob}/reading`);

/**
 * @param {string} blob @param {number} page
 * @returns {Promise<T.PageText>}
 */
export const pageText = (blob, page, line = 1) => call("GET", `${blob}/reading?${query({ page, line })}`);

/**
 * @param {string} blob @param {string} q @param {number} from The first hit that is wanted, from 1.
 * @returns {Promise<{ total: number, found: T.Found[] }>}
 */
export const findInFile = (blob, q, from) => call("GET", `${blob}/reading?${query({ q, from })}`);

/**
 * @param {File} file @param {T.Taking} taking @param {(fraction: number) => void} onProgress @param {AbortSignal} signal
 * @returns {Promise<T.Attachment>}
 */
export const upload = (file, taking, onProgress, signal) =>
  postFile(`/api/attachments${taking && `?as=${taking}`}`, file, {
    headers: { "X-Filename": encodeURIComponent(file.name), Prefer: "respond-async" },
    answerMs: taking || session.isOnPds ? READING_MS : SILENCE_MS,
    onProgress,
    signal,
  });

/** @param {string} fileId @returns {Promise<T.Attachment>} */
export const progress = (fileId) => call("GET", `/api/attachments/${fileId}/progress`);

/** @param {string} fileId @returns {Promise<T.Attachment>} */
export const attachment = (fileId) => call("GET", `/api/attachments/${fileId}`);

/** @param {string} fileId */
export const storedUrl = (fileId) => `/api/attachments/${fileId}`;

/** @param {string} fileId */
export const takeBack = (fileId) => call("DELETE", `/api/attachments/${fileId}`);

/** @param {number} cursor @returns {Promise<T.Holdings>} */
export const files = (cursor) => call("GET", `/api/files?${query({ cursor })}`);

/** @param {string} q A part of their names. @param {number} cursor @returns {Promise<T.Holdings>} */
export const newestFiles = (q, cursor) => call("GET", `/api/files?${query({ order: "newest", q, cursor })}`);

/** @param {string} cid */
export const deleteFile = (cid) => call("DELETE", `/api/files/${cid}`);

/** @returns {Promise<T.Usage>} */
export const usage = () => call("GET", "/api/usage");

/** @returns {Promise<T.CollectionFacts[]>} */
export const collections = async () => (await call("GET", "/api/collections")).collections;

/** @param {string} name @returns {Promise<T.CollectionFacts>} */
export const createCollection = (name) => call("POST", "/api/collections", { name });

/** @param {string} id @returns {Promise<T.CollectionFacts>} */
export const collection = (id) => call("GET", `/api/collections/${id}`);

/** @param {string} id @param {string} name */
export const renameCollection = (id, name) => call("PATCH", `/api/collections/${id}`, { name });

/** @param {string} id */
export const deleteCollection = (id) => call("DELETE", `/api/collections/${id}`);

/** @param {string} id @returns {Promise<T.Person[]>} */
export const readers = async (id) => (await call("GET", `/api/collections/${id}/sharing`)).members;

/** @param {string} id @param {string[]} members @returns {Promise<T.Person[]>} */
export const setReaders = async (id, members) =>
  (await call("PUT", `/api/collections/${id}/sharing`, { members })).members;

/**
 * @param {string} id @param {{ q: string, status: string, cursor: string, limit: number }} wanted
 * @returns {Promise<{ files: T.Item[], cursor?: string }>}
 */
export const items = (id, wanted) => call("GET", `/api/collections/${id}/files?${query(wanted)}`);

/** @param {string} id @param {Located} located @param {(fraction: number) => void} onProgress @param {AbortSignal} signal */
export const addToCollection = (id, { file, path }, onProgress, signal) =>
  postFile(`/api/collections/${id}/files`, file, {
    headers: { "X-Filename": encodeURIComponent(path) },
    answerMs: SILENCE_MS,
    onProgress,
    signal,
  });

/** @param {string} id @param {string} fileId */
export const retryItem = (id, fileId) => call("PUT", `/api/collections/${id}/files/${fileId}`, {});

/** @param {string} id @param {string} fileId */
export const removeItem = (id, fileId) => call("DELETE", `/api/collections/${id}/files/${fileId}`);

/**
 * @param {string} id @param {string} q @param {number} limit
 * @returns {Promise<{ results: T.Passage[], notices: T.Notice[] }>}
 */
export const searchCollection = (id, q, limit) => call("GET", `/api/collections/${id}/search?${query({ q, limit })}`);
