// The chat API's shapes.

/**
 * @typedef {{ ref: { $link: string }, mimeType: string, size: number }} BlobRef
 * @typedef {{ text: BlobRef, method: string }} Extracted
 * @typedef {{ code: string, message: string }} Notice
 * @typedef {{ skey: string, title: string | null, createdAt: string }} Conversation
 * @typedef {{ id: string, provider: string, vision: boolean }} Model
 * @typedef {{ images: string[], maxImageBytes: number, maxFileBytes: number }} Limits
 * @typedef {{ user: { did: string, name: string } | null, atproto: boolean }} Session
 * @typedef {{ rkey: string, value: Message }} MessageRecord
 * @typedef {Conversation & { messages: MessageRecord[] }} Thread
 */

/**
 * A part has the fields of its own `$type` only.
 * @typedef {object} Part
 * @property {string} $type
 * @property {string} [text]
 * @property {BlobRef} [image]
 * @property {BlobRef} [file]
 * @property {string} [name]
 * @property {string} [alt]
 * @property {Extracted} [extracted]
 * @property {string} [callId]
 * @property {string} [tool]
 * @property {string} [input]
 * @property {string} [output]
 * @property {boolean} [isError]
 */

/**
 * @typedef {object} Message
 * @property {string} role
 * @property {{ parts: Part[] }} content
 * @property {string} [parent]
 * @property {{ id: string }} [model]
 * @property {string} [status]
 * @property {string} [error]
 * @property {Notice[]} [notices]
 */

/**
 * @typedef {{ type: "delta", index: number, text: string }
 *   | { type: "part", index: number, part: Part }
 *   | { type: "notice", code: string, message: string }
 *   | { type: "status", status: string, error?: string, errorCode?: string }} ReplyEvent
 */

/**
 * A file of a sent message, which the server can now serve.
 * @typedef {object} SentFile
 * @property {string} name
 * @property {number} size
 * @property {"image" | "pdf" | "other"} kind
 * @property {string} url
 * @property {string} [alt]
 * @property {{ url: string, size: number, ocr: boolean }} [text]
 */

export {};
