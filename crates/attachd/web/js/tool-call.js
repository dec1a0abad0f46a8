// A tool's call and its result, folded.

import { codeBlock } from "./code-block.js";
import { el, icon } from "./dom.js";

/** @import { Part } from "./types.js" */

/** @param {string} input @returns {Record<string, unknown>} */
function parseArguments(input) {
  try {
    return Object(JSON.parse(input));
  } catch {
    return {}; // Models do write bad JSON.
  }
}

/** What to call it while it runs, and after. @param {string} tool @param {Record<string, unknown>} given */
function titles(tool, { name = "a file", query = "", text = "" }) {
  if (tool === "run_python") return ["Running Python", "Ran Python"];
  if (tool === "read_file") return [`Reading ${name}`, `Read ${name}`];
  if (tool === "review_files") return ["Reading all of the files", "Read through the files"];
  if (tool === "find_text") return [`Finding “${text}”`, `Looked for “${text}”`];
  if (tool === "search_files") return [`Searching for “${query}”`, `Searched for “${query}”`];
  return [`Calling ${tool}`, `Called ${tool}`];
}

export class ToolCall {
  element = el("details", { className: "tool running" });
  #title = el("span", { className: "clip" });
  #doneTitle;
  #runningTitle;
  #isCode;

  /** @param {Part} call */
  constructor({ tool = "a tool", input = "" }) {
    const given = parseArguments(input);
    const [running, done] = titles(tool, given);
    this.#title.textContent = running;
    this.#runningTitle = running;
    this.#doneTitle = done;
    this.#isCode = typeof given.code === "string";
    this.element.append(
      el("summary", {}, icon("chevron"), this.#title),
      typeof given.code === "string" ? codeBlock(given.code.trim(), "python") : codeBlock(input, "arguments"),
    );
  }

  /** The reply has ended, so a result that has not come never will. */
  abandon() {
    if (!this.element.classList.contains("running")) return;
    this.element.classList.remove("running");
    this.#title.textContent = this.#runningTitle.replace(/^\w+/, "Did not finish:");
  }

  /** @param {Part} result */
  finish({ output = "", isError }) {
    this.element.classList.remove("running");
    this.#title.textContent = this.#doneTitle;
    if (isError) this.#title.after(el("span", { className: "failed" }, "failed"));
    this.element.append(codeBlock(output.trimEnd() || "(nothing)", isError ? "error" : "output", !this.#isCode));
  }
}
