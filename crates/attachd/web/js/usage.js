// The user's calls to models this month, and their budgets.

import * as api from "./api.js";
import { el, find } from "./dom.js";

/** @import { Budget, Spent } from "./types.js" */

const HEADINGS = ["Model", "API", "Calls", "Tokens in", "Tokens out", "Cost"];

/** @param {number} number */
const figure = (number) => number.toLocaleString(undefined, { maximumFractionDigits: 4 });

/** @param {Budget} budget */
function budgetLine({ period, unit, limit, used, resetsAt }) {
  const name = period === "day" ? "Daily budget" : "Monthly budget";
  const reset = new Date(resetsAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const words = `${name}: ${figure(used)} of ${figure(limit)} ${unit === "cost" ? "in cost" : unit}. It resets on ${reset}.`;
  return el("div", {}, el("p", {}, words), el("progress", { max: limit || 1, value: used, ariaLabel: name }));
}

/** @param {Spent[]} usage */
function table(usage) {
  /** @param {"th" | "td"} tag @param {string[]} cells */
  const row = (tag, cells) =>
    el("tr", {}, ...cells.map((cell, column) => el(tag, { className: column > 1 ? "right" : "" }, cell)));
  const rows = usage.map(({ model, door, calls, inputTokens, outputTokens, cost }) =>
    row("td", [model, door, ...[calls, inputTokens, outputTokens].map(figure), cost === null ? "–" : figure(cost)]),
  );
  const grid = el("table", {}, el("thead", {}, row("th", HEADINGS)), el("tbody", {}, ...rows));
  return el("div", { className: "table", tabIndex: 0 }, grid);
}

export async function showUsage() {
  const { usage, budgets } = await api.usage();
  const calls = usage.length ? table(usage) : el("p", { className: "muted" }, "No model has been called.");
  find("div", "usage").replaceChildren(...budgets.map(budgetLine), calls);
}
