// Sends report.pdf by the openai package, runs a tool, and prints the streamed pieces of text as JSON.

import { createReadStream } from "node:fs";
import OpenAI from "openai";
import { zodResponsesFunction } from "openai/helpers/zod";
import { z } from "zod";

const client = new OpenAI();
const tools = [zodResponsesFunction({ name: "tide", parameters: z.object({ port: z.string() }) })];
const file = await client.files.create({ file: createReadStream("report.pdf"), purpose: "user_data" });

const first = await client.responses
  .stream({
    model: "scripted",
    tools,
    input: [
      {
        role: "user",
        content: [
          { type: "input_file", file_id: file.id },
          { type: "input_text", text: "When did it freeze, and how high is the tide?" },
        ],
      },
    ],
  })
  .finalResponse();

const call = first.output.find((item) => item.type === "function_call");
if (!call) throw new Error("the tool was not called");
const output = `4 metres at ${JSON.parse(call.arguments).port}`;

/** @type {string[]} */
const deltas = [];
await client.responses
  .stream({
    model: "scripted",
    tools,
    previous_response_id: first.id,
    input: [{ type: "function_call_output", call_id: call.call_id, output }],
  })
  .on("response.output_text.delta", (event) => deltas.push(event.delta))
  .finalResponse();
process.stdout.write(JSON.stringify({ deltas }));
