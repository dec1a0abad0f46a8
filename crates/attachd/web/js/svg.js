// An SVG file as pixels, so that the page never holds an address at which it would open as a document.

import { el } from "./dom.js";

/** @import { SentFile } from "./types.js" */

const MOST_BYTES = 5_000_000;
const LONGEST_SIDE = 1120;

/** The address of a PNG of it, unless it cannot be drawn. @param {SentFile} file */
export async function drawSvg({ url, size }) {
  if (size > MOST_BYTES) return undefined;
  const image = new Image();
  try {
    const bytes = await (await fetch(url)).blob();
    image.src = URL.createObjectURL(new Blob([bytes], { type: "image/svg+xml" }));
    await image.decode();
    const scale = LONGEST_SIDE / Math.max(image.width, image.height);
    const canvas = el("canvas", { width: image.width * scale, height: image.height * scale });
    canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
    /** @type {Blob | null} */
    const pixels = await new Promise((resolve) => canvas.toBlob(resolve));
    return pixels && URL.createObjectURL(pixels);
  } catch {
    return undefined; // Its card still offers the download.
  } finally {
    URL.revokeObjectURL(image.src);
  }
}
