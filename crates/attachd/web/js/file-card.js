// How a file looks in a message.

import { blobUrl } from "./api.js";
import { el, icon, newTab } from "./dom.js";
import { showExtracted } from "./extracted.js";

/** @import { Part, SentFile } from "./types.js" */

/** @param {number} bytes */
export function formatSize(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_500 ? `${Math.round(bytes / 1000)} kB` : `${Number((bytes / 1e6).toFixed(1))} MB`;
}

/** A tile with the name's extension. @param {string} name */
export function badge(name) {
  const extension = /\.(\w{1,4})$/.exec(name)?.[1].toLowerCase() ?? "file";
  const tile = el("span", { className: "badge", ariaHidden: "true" }, extension);
  tile.dataset.extension = extension;
  return tile;
}

/** @param {string} skey @param {Part} part @returns {SentFile | undefined} */
export function sentFile(skey, { image, file, name, alt, extracted }) {
  const blob = image ?? file;
  if (!blob) return undefined;
  const kind = image ? "image" : blob.mimeType === "application/pdf" ? "pdf" : "other";
  return {
    name: name ?? (image ? "image" : "file"),
    size: blob.size,
    kind,
    url: blobUrl(skey, blob) + (kind === "other" ? "" : `?${new URLSearchParams({ type: blob.mimeType })}`),
    alt,
    text: extracted && {
      url: blobUrl(skey, extracted.text),
      size: extracted.text.size,
      ocr: extracted.method === "ocr",
    },
  };
}

/** @param {SentFile} file */
function downloadLink({ name, url }) {
  const label = `Download ${name}`;
  return el(
    "a",
    { className: "icon-button", href: url, download: name, ariaLabel: label, title: label },
    icon("download"),
  );
}

/** @param {SentFile} file */
export function fileCard(file) {
  const { name, url, kind } = file;
  const target = kind === "other" ? { href: url, download: name } : newTab(url);
  const detail = el("span", { className: "detail" }, formatSize(file.size));
  if (file.text) {
    detail.append(
      " · ",
      el("button", { className: "link", onclick: () => showExtracted(file) }, "What the model sees"),
    );
  }
  return el(
    "div",
    { className: "card" },
    kind === "image" ? el("img", { className: "badge", src: url, alt: file.alt ?? "", loading: "lazy" }) : badge(name),
    el("div", { className: "about" }, el("a", { className: "name clip", title: name, ...target }, name), detail),
    downloadLink(file),
  );
}

/** An image at full width. @param {SentFile} file */
export function figure(file) {
  const caption = el("span", { className: "clip" }, `${file.name} · ${formatSize(file.size)}`);
  return el(
    "figure",
    {},
    el("a", newTab(file.url), el("img", { src: file.url, alt: file.alt ?? file.name })),
    el("figcaption", {}, caption, downloadLink(file)),
  );
}
