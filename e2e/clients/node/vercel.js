// Sends report.pdf by Vercel's AI SDK, runs a tool, and prints the streamed pieces of text and the sources as JSON.

import { readFileSync } from "node:fs";
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const tide = tool({ inputSchema: z.object({ port: z.string() }), execute: ({ port }) => `4 metres at ${port}` });
const result = streamText({
  model: openai("scripted"),
  tools: { tide },
  stopWhen: stepCountIs(2),
  messages: [
    {
      role: "user",
      content: [
        { type: "file", data: readFileSync("report.pdf"), mediaType: "application/pdf", filename: "report.pdf" },
        { type: "text", text: "When did it freeze, and how high is the tide?" },
      ],
    },
  ],
});

const deltas = [];
for await (const part of result.fullStream) {
  if (part.type === "error") throw part.error;
  if (part.type === "text-delta") deltas.push(part.text);
}
process.stdout.write(JSON.stringify({ deltas, sources: await result.sources }));
