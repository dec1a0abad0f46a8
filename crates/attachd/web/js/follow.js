// Following a reply to its end: by its stream where a connection can be spared, and otherwise by its record.

import * as api from "./api.js";
import { connection, sleep } from "./connection.js";
import { hasStatus } from "./http.js";
import { isPassing } from "./notices.js";
import { session } from "./session.js";
import { freeSlot } from "./slots.js";

/** @import { Message, MessageRecord, Notice, Part } from "./types.js" */
/** @typedef {{ base: string, isOwn: boolean }} Source */

const POLL_MS = 1000;
/** A shared conversation has no route for one message, so the end of its branch is read. */
const SHARED_WINDOW = 6;

/** @param {string} base @param {MessageRecord} record @param {AbortSignal} signal @returns {AsyncGenerator<Message>} */
async function* streamed(base, { rkey, value }, signal) {
  /** @type {Part[]} */
  const parts = [];
  /** @type {Notice[]} */
  let notices = [];
  for await (const events of api.events(base, rkey, signal)) {
    for (const event of events) {
      notices = notices.filter((notice) => !isPassing(notice));
      if (event.type === "notice") notices.push(event);
      if (event.type === "part") parts[event.index] = event.part;
      if (event.type === "delta") parts[event.index] = api.textPart((parts[event.index]?.text ?? "") + event.text);
    }
    yield { ...value, content: { parts: Array.from(parts, (part) => part ?? api.textPart("")) }, notices };
  }
}

/** Streams while the tab is in view and a slot is free. @param {string} base @param {MessageRecord} record @param {AbortSignal} signal */
async function* streamedIfFree(base, record, signal) {
  const release = !document.hidden && (await freeSlot("stream"));
  if (!release) return;
  const leaving = new AbortController();
  document.addEventListener("visibilitychange", () => leaving.abort(), { signal: leaving.signal });
  try {
    yield* streamed(base, record, AbortSignal.any([signal, leaving.signal]));
  } catch {
    // The record, which is read next, tells what became of the reply.
  } finally {
    leaving.abort();
    release();
  }
}

/** @param {Source} source @param {string} rkey */
async function stored({ base, isOwn }, rkey) {
  if (isOwn) return api.message(base, rkey);
  const { messages } = await api.messages(base, SHARED_WINDOW);
  return messages.find((record) => record.rkey === rkey)?.value;
}

/**
 * Each state of a pending reply, and last its finished record.
 * @param {Source} source @param {MessageRecord} record @param {AbortSignal} signal @returns {AsyncGenerator<Message>}
 */
export async function* follow(source, record, signal) {
  while (!signal.aborted && !session.ended.aborted) {
    if (source.isOwn) yield* streamedIfFree(source.base, record, signal);
    if (signal.aborted) return;
    try {
      const value = await stored(source, record.rkey);
      if (value) yield value;
      if (value?.status !== "pending") return;
    } catch (error) {
      if (hasStatus(error, 403, 404)) {
        yield { ...record.value, status: "error", error: "This conversation is no longer there." };
        return;
      }
    }
    await sleep(POLL_MS);
    await connection.ready();
  }
}
