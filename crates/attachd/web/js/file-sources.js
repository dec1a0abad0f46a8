// The three ways to give files: a button, dropping and pasting.

import { find } from "./dom.js";

/** @import { Chosen } from "./folders.js" */

/** @param {DragEvent} event */
const holdsFiles = (event) => event.dataTransfer?.types.includes("Files") ?? false;

/** @param {(chosen: Chosen) => void} take */
export function onFiles(take) {
  for (const input of [find("input", "files"), find("input", "folder")]) {
    for (const button of document.querySelectorAll(`[data-chooses=${input.id}]`)) {
      button.addEventListener("click", () => input.click());
    }
    input.onchange = () => {
      take({ files: [...(input.files ?? [])] });
      input.value = "";
    };
  }

  addEventListener("paste", (event) => {
    const data = event.clipboardData;
    if (!data?.files.length) return;
    // Office programs put a picture of the copied text beside the text itself.
    if (data.types.includes("text/html") && data.getData("text/plain").trim()) return;
    event.preventDefault();
    take({ files: [...data.files] });
  });

  // Each element that the pointer crosses has its own enter and leave.
  let depth = 0;
  /** @param {number} value */
  const setDepth = (value) => {
    depth = Math.max(value, 0);
    find("div", "drop").hidden = depth === 0;
  };
  addEventListener("dragenter", (event) => holdsFiles(event) && setDepth(depth + 1));
  addEventListener("dragleave", (event) => holdsFiles(event) && setDepth(depth - 1));
  addEventListener("dragover", (event) => holdsFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    setDepth(0);
    // A browser gives the entries only while the event lasts.
    const entries = [...(event.dataTransfer?.items ?? [])].flatMap((item) => item.webkitGetAsEntry() ?? []);
    take({ files: [...(event.dataTransfer?.files ?? [])], entries });
  });
}
