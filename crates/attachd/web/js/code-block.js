// Preformatted text, with a label and a button that copies it.

import { el } from "./dom.js";
import { highlighted } from "./highlight.js";
import { showProblem } from "./problem.js";

/** Browsers offer the clipboard only over HTTPS and on loopback. @param {() => string} text @param {string} what */
export function copyButton(text, what) {
  const button = el("button", { className: "link", ariaLabel: `Copy ${what}`, hidden: !isSecureContext }, "Copy");
  button.onclick = () =>
    navigator.clipboard.writeText(text()).then(() => {
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    }, showProblem);
  return button;
}

/** Only prose `wraps`, since code and what it prints have columns. @param {string} text @param {string} label */
export function codeBlock(text, label, wraps = false) {
  const bar = el(
    "div",
    { className: "bar" },
    el("span", {}, label),
    copyButton(() => text, label),
  );
  const code = el("code", {}, ...highlighted(text, label.split(/\s/)[0]));
  return el(
    "div",
    { className: "code", dir: "ltr" },
    bar,
    el("pre", { className: wraps ? "verbatim" : "", tabIndex: 0 }, code),
  );
}
