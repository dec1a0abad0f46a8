// Reads paths from standard input, and answers each with the seconds and the characters of its extraction.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { extractText, getDocumentProxy } from "unpdf";

for await (const path of createInterface({ input: process.stdin })) {
  const data = new Uint8Array(await readFile(path));
  const began = performance.now();
  const pdf = await getDocumentProxy(data, { verbosity: 0 });
  const { text } = await extractText(pdf);
  const seconds = (performance.now() - began) / 1000;
  await pdf.loadingTask.destroy();
  process.stdout.write(`${seconds} ${text.join("").length}\n`);
}
