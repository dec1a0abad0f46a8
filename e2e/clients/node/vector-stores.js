// Takes a vector store through its life by the openai package, and prints the names of the files that a reply cites.

import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import OpenAI, { toFile } from "openai";

const client = new OpenAI();
const stores = client.vectorStores;
const query = "In which month was it that the harbour froze?";

const { id } = await stores.create({ name: "Harbours", expires_after: { anchor: "last_active_at", days: 7 } });
const within = { vector_store_id: id };
assert.equal((await stores.update(id, { name: "Ports" })).expires_after?.days, 7);
assert.equal((await stores.list()).data[0].name, "Ports");

const report = await stores.files.uploadAndPoll(id, createReadStream("report.pdf"));
assert.equal(report.status, "completed");
await stores.files.update(report.id, { ...within, attributes: { year: 2024 } });
assert.deepEqual((await stores.files.retrieve(report.id, within)).attributes, { year: 2024 });
assert.match((await stores.files.content(report.id, within)).data[1].text ?? "", /froze in January/);

const notes = ["Oban", "Leith", "Wick"].map((port) => toFile(Buffer.from(`${port} is a harbour.`), `${port}.txt`));
const batch = await stores.fileBatches.uploadAndPoll(id, { files: await Promise.all(notes) });
assert.deepEqual([batch.status, batch.file_counts.completed], ["completed", 3]);
assert.equal((await stores.fileBatches.listFiles(batch.id, within)).data.length, 3);

const listed = [];
for await (const file of stores.files.list(id, { limit: 3, order: "asc" })) listed.push(file.id);
assert.deepEqual([listed.length, listed[0]], [4, report.id]);
assert.equal((await stores.files.list(id, { limit: 1, order: "asc", before: listed[3] })).data[0].id, listed[2]);

const [best, ...others] = (await stores.search(id, { query })).data;
assert.deepEqual([best.filename, best.score], ["report.pdf", 1]);
assert.ok(others.length > 0 && others.every(({ score }) => score < 1));
const filtered = await stores.search(id, { query, filters: { type: "ne", key: "year", value: 2024 } });
assert.deepEqual(filtered.data.map(({ filename }) => filename).sort(), ["Leith.txt", "Oban.txt", "Wick.txt"]);
await assert.rejects(stores.search(id, { query, rewrite_query: true }), { status: 400, param: "rewrite_query" });

let searches = 0;
const { output } = await client.responses
  .stream({
    model: "scripted",
    input: query,
    tools: [{ type: "file_search", vector_store_ids: [id] }],
    include: ["file_search_call.results"],
  })
  .on("response.file_search_call.completed", () => searches++)
  .finalResponse();
const [call, message] = output;
assert.ok(searches === 1 && call.type === "file_search_call" && message.type === "message");
assert.equal(call.results?.[0].file_id, report.id);
const annotations = message.content.flatMap((part) => (part.type === "output_text" ? part.annotations : []));

assert.ok((await stores.files.delete(report.id, within)).deleted);
const again = await stores.fileBatches.create(id, { file_ids: [report.id] });
assert.equal((await stores.fileBatches.cancel(again.id, within)).file_counts.in_progress, 0);
assert.ok((await stores.delete(id)).deleted);
await assert.rejects(stores.retrieve(id), OpenAI.NotFoundError);

const cited = annotations.flatMap((annotation) => (annotation.type === "file_citation" ? [annotation.filename] : []));
process.stdout.write(JSON.stringify({ cited }));
