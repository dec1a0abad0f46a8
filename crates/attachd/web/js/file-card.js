// How a file or a collection looks in a message or a list.

import { blobUrl } from "./api.js";
import { el, icon, linkButton, newTab } from "./dom.js";
import { formatSize } from "./format.js";
import { collectionLink } from "./routes.js";
import { drawSvg } from "./svg.js";

/** @import { Part, Place, SentFile } from "./types.js" */

/** A tile with the name's extension. @param {string} name */
export function badge(name) {
  const extension = /\.(\w{1,4})$/.exec(name)?.[1].toLowerCase() ?? "file";
  const tile = el("span", { className: "badge", ariaHidden: "true" }, extension);
  tile.dataset.extension = extension;
  return tile;
}

/** It wraps, since long names often differ only at their ends. @param {string} name */
export const fileName = (name) => el("bdi", { className: "file-name" }, name);

/** @param {string} name @param {() => void} onclick */
export const openingName = (name, onclick) =>
  el("button", { type: "button", className: "name", ariaLabel: `Open ${name}`, onclick }, fileName(name));

export const collectionBadge = () => el("span", { className: "badge collection" }, icon("folder"));

/** @param {{ id: string, name?: string }} collection */
export const collectionName = ({ id, name }) =>
  el("a", { className: "name", href: collectionLink(id) }, fileName(name || "Untitled"));

/** @param {{ id: string, name?: string }} collection @param {string} detail */
export function collectionCard(collection, detail) {
  const facts = el("span", { className: "detail" }, detail);
  const about = el("div", { className: "about" }, collectionName(collection), facts);
  return el("div", { className: "card" }, collectionBadge(), about);
}

/** @param {string} base @param {Part} part @returns {SentFile | undefined} */
export function sentFile(base, { image, original, file, name, alt, extracted }) {
  const blob = image ?? file;
  if (!blob) return undefined;
  const isSvg = blob.mimeType === "image/svg+xml" || /\.svg$/i.test(name ?? "");
  const kind = image ? "image" : blob.mimeType === "application/pdf" ? "pdf" : isSvg ? "svg" : "other";
  const query = new URLSearchParams(name ? { name } : {});
  if (kind === "image" || kind === "pdf") query.set("type", blob.mimeType);
  const url = `${blobUrl(base, blob.ref.$link)}?${query}`;
  query.delete("type");
  query.set("original", "true");
  return {
    name: name ?? (image ? "image" : "file"),
    cid: blob.ref.$link,
    mimeType: blob.mimeType,
    size: (original ?? blob).size,
    kind,
    url,
    downloadUrl: image ? `${blobUrl(base, blob.ref.$link)}?${query}` : url,
    alt,
    method: extracted?.method,
  };
}

/** @param {SentFile} file */
function downloadLink({ name, downloadUrl }) {
  const label = `Download ${name}`;
  return el(
    "a",
    { className: "icon-button", href: downloadUrl, download: name, ariaLabel: label, title: label },
    icon("download"),
  );
}

/** @param {SentFile} file @param {(place: Place) => void} open */
export function fileCard(file, open) {
  const { name, cid, url, kind } = file;
  const target = kind === "image" || kind === "pdf" ? newTab(url) : { href: url, download: name };
  const detail = el("span", { className: "detail" }, formatSize(file.size));
  if (file.method)
    detail.append(
      " · ",
      linkButton("What the model sees", () => open({ name, cid })),
    );
  return el(
    "div",
    { className: "card" },
    kind === "image" ? el("img", { className: "badge", loading: "lazy", src: url, alt: file.alt ?? "" }) : badge(name),
    el("div", { className: "about" }, el("a", { className: "name", title: name, ...target }, fileName(name)), detail),
    downloadLink(file),
  );
}

/** A file that code made, with an image at full width. @param {SentFile} file @param {(place: Place) => void} open */
export function madeFile(file, open) {
  const alt = file.alt ?? file.name;
  if (file.kind === "image") {
    const caption = el("span", { className: "clip" }, `${file.name} · ${formatSize(file.size)}`);
    return el(
      "figure",
      {},
      el("a", newTab(file.url), el("img", { loading: "lazy", src: file.url, alt })),
      el("figcaption", {}, caption, downloadLink(file)),
    );
  }
  const made = el("div", { className: "stack" }, fileCard(file, open));
  if (file.kind === "svg") {
    void drawSvg(file).then((src) => src && made.prepend(el("figure", {}, el("img", { src, alt }))));
  }
  return made;
}
