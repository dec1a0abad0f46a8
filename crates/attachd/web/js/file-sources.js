// The three ways to attach: the button, dropping and pasting.

import { find } from "./dom.js";

/** @param {DragEvent} event */
const holdsFiles = (event) => event.dataTransfer?.types.includes("Files") ?? false;

/** @param {(files: File[]) => void} take */
export function onFiles(take) {
  const input = find("input", "files");
  find("button", "attach").onclick = () => input.click();
  input.onchange = () => {
    take([...(input.files ?? [])]);
    input.value = "";
  };

  addEventListener("paste", (event) => {
    const data = event.clipboardData;
    if (!data?.files.length) return;
    // Office programs put a picture of the copied text beside the text itself.
    if (data.types.includes("text/html") && data.getData("text/plain").trim()) return;
    event.preventDefault();
    take([...data.files]);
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
    take([...(event.dataTransfer?.files ?? [])]);
  });
}
