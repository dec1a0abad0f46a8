// The chat API's shapes.

/**
 * @typedef {{ ref: { $link: string }, mimeType: string, size: number }} BlobRef
 * @typedef {{ text: BlobRef, method: string }} Extracted
 * @typedef {{ code: string, message: string, percent?: number, tokens?: number }} Notice
 * @typedef {{ skey: string, title: string | null, updatedAt: string, isShared?: boolean, foundIn?: string }} Listed
 * @typedef {{ id: string, provider: string, vision: boolean, tools: boolean, contextTokens: number }} Model
 * @typedef {{ images: string[], maxImageBytes: number, maxFileBytes: number }} Limits
 * @typedef {{ did: string, displayName: string, storage: string }} User
 * @typedef {{ user: User | null, atproto: boolean, oidc: boolean }} Visit
 * @typedef {{ did: string, handle: string | null }} Person
 * @typedef {{ mode: string, members: Person[] }} Audience
 * @typedef {{ rkey: string, value: Message, versions?: string[] }} MessageRecord
 * @typedef {{ title: string | null, owner?: Person, isShared?: boolean, hasOlder: boolean, messages: MessageRecord[] }} Window
 * @typedef {{ key: string, parts: Part[], parent?: string, model: string }} Sending
 * @typedef {{ rkey: string, replyRkey: string }} Sent
 */

/**
 * @typedef {{ first: number, last: number }} PageRun
 * @typedef {{ name: string, cid: string, extent: "whole" | "part" | "none", pages?: PageRun[],
 *   pagePictures?: number[], pictures?: number[] }} Given
 * @typedef {{ part: number, start: number, end: number, name: string, cid?: string, member?: string, pages?: PageRun,
 *   place?: string, line?: number,
 *   status: "given" | "not_given" | "no_such_page" | "no_such_place" | "not_understood" | "no_such_file" }} Citation
 * @typedef {[left: number, top: number, right: number, bottom: number]} Box In fractions of its page.
 * @typedef {{ part: number, start: number, end: number, kind: "figure" | "quotation", cited?: boolean,
 *   status: "found" | "elsewhere" | "calculated" | "unchecked" | "not_found", name?: string, cid?: string,
 *   page?: number, line?: number, place?: string, box?: Box, doubtful?: boolean }} Check
 * @typedef {"page" | "slide" | { sheet: string } | { time: number }} Label
 * @typedef {{ path: string, mime_type: string, size: number, pages: { start: number, end: number } }} Member
 * @typedef {{ mimeType: string, pageCount: number, labels: Label[], isDrawn: boolean, members: Member[],
 *   omissions: string[] }} Outline
 * @typedef {{ text: string, blocks: import("./page-blocks.js").Block[], pictures: number[], nextLine?: number }} PageText
 * @typedef {{ page: number, line: number, text: string, box?: Box }} Found
 */

/**
 * An attachment has a `part` once it has been read, and a `stage` until then.
 * @typedef {{ part?: Part, fileId?: string, omissions?: string[], stage?: string, done?: number, total?: number }} Attachment
 * @typedef {"" | "text" | "file"} Taking
 * @typedef {{ fileId: string, cid: string, name: string, size: number, createdAt: string, isUsedElsewhere: boolean,
 *   chats: { skey: string, title: string | null }[] }} Holding
 * @typedef {{ files: Holding[], cursor?: number, usedBytes: number, quotaBytes: number | null }} Holdings
 * @typedef {{ model: string, door: string, calls: number, inputTokens: number, outputTokens: number,
 *   cost: number | null }} Spent
 * @typedef {{ period: string, unit: string, limit: number, used: number, resetsAt: string }} Budget
 * @typedef {{ usage: Spent[], budgets: Budget[] }} Usage
 */

/**
 * @typedef {{ waiting: number, ready: number, failed: number, cancelled: number, total: number }} Counts
 * @typedef {{ id: string, name: string, owner?: Person, isExpired?: boolean, counts: Counts, bytes: number,
 *   part: Part }} CollectionFacts
 * @typedef {{ fileId: string, path: string, size: number, status: "waiting" | "ready" | "failed" | "cancelled",
 *   error?: string, pages?: number, omissions?: string[] }} Item
 * @typedef {{ file: Item, page: number, line: number, text: string }} Passage
 */

/**
 * A part has the fields of its own `$type` only.
 * @typedef {object} Part
 * @property {string} $type
 * @property {string} [text]
 * @property {BlobRef} [image]
 * @property {BlobRef} [original]
 * @property {BlobRef} [file]
 * @property {string} [id] A collection's.
 * @property {string} [name]
 * @property {string} [alt]
 * @property {Extracted} [extracted]
 * @property {string} [callId]
 * @property {string} [tool]
 * @property {string} [input]
 * @property {string} [output]
 * @property {boolean} [isError]
 * @property {string} [url]
 * @property {string} [title]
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
 * @property {Given[]} [given]
 * @property {Citation[]} [citations]
 * @property {Check[]} [checks]
 */

/**
 * @typedef {{ type: "delta", index: number, text: string }
 *   | { type: "part", index: number, part: Part }
 *   | ({ type: "notice" } & Notice)
 *   | { type: "status", status: string, error?: string, errorCode?: string }} ReplyEvent
 */

/**
 * A file of a sent message, which the server can now serve.
 * @typedef {object} SentFile
 * @property {string} downloadUrl Of the file as it was uploaded.
 * @property {string} name
 * @property {string} cid
 * @property {string} mimeType
 * @property {number} size
 * @property {"image" | "svg" | "pdf" | "other"} kind
 * @property {string} url
 * @property {string} [alt]
 * @property {string} [method] How its text was extracted, if it has any.
 */

/**
 * What the document pane is to show.
 * @typedef {object} Place
 * @property {string} name
 * @property {string} cid
 * @property {number} [page]
 * @property {string} [member]
 * @property {Spot[]} [spots] What to mark on that page.
 * @property {boolean} [isGiven] The server has found that the model was given it.
 */

/** @typedef {{ line?: number, place?: string, box?: Box, words?: string }} Spot */

export {};
