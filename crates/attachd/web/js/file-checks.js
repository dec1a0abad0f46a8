// What the page can tell of a file before the server has it.

const JPEG_SCAN = 0xda;

/** A dropped folder arrives as a File, whose failed upload would look like a network fault. @param {File} file */
export async function isReadable(file) {
  try {
    const reader = file.stream().getReader();
    await reader.read();
    await reader.cancel();
    return true;
  } catch {
    return false;
  }
}

/** @param {Uint8Array} bytes @param {number[]} mark @param {number} from */
function has(bytes, mark, from) {
  for (let at = bytes.indexOf(mark[0], from); at >= 0; at = bytes.indexOf(mark[0], at + 1)) {
    if (mark.every((byte, offset) => bytes[at + offset] === byte)) return true;
  }
  return false;
}

/** Whether a PNG or a JPEG lacks its end mark. Decoders fill in the rest without a word. @param {File} file @param {string} type */
export async function isCutOff(file, type) {
  if (type !== "image/png" && type !== "image/jpeg") return false;
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (type === "image/png") return !has(bytes, [...new TextEncoder().encode("IEND")], 0);
  // The segments before the scan may hold a thumbnail, with an end mark of its own.
  let at = 2;
  while (bytes[at] === 0xff && bytes[at + 1] !== JPEG_SCAN) at += 2 + bytes[at + 2] * 256 + bytes[at + 3];
  return !has(bytes, [0xff, 0xd9], at);
}
