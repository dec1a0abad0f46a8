// The files of what was dropped or chosen, each with its path.

/** @typedef {{ file: File, path: string }} Located */
/** @typedef {{ files: File[], entries?: FileSystemEntry[] }} Chosen Only a drop has entries, which may be folders. */

/** Such as `.git` or `.DS_Store`. @param {string} name */
const isHidden = (name) => name.startsWith(".");

/** A browser lists a folder a batch at a time. @param {FileSystemDirectoryEntry} folder */
async function* entriesOf(folder) {
  const reader = folder.createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return;
    yield* batch;
  }
}

/** @param {FileSystemEntry} entry @returns {AsyncGenerator<Located>} */
async function* walk(entry) {
  if (entry.isFile) {
    const leaf = /** @type {FileSystemFileEntry} */ (entry);
    yield { file: await new Promise((resolve, reject) => leaf.file(resolve, reject)), path: entry.fullPath.slice(1) };
    return;
  }
  for await (const inner of entriesOf(/** @type {FileSystemDirectoryEntry} */ (entry))) {
    if (!isHidden(inner.name)) yield* walk(inner);
  }
}

/** In the order of their paths, and without what a folder hides. @param {Chosen} chosen */
export async function locate({ files, entries = [] }) {
  /** @type {Located[]} */
  const located = [];
  if (entries.some((entry) => entry.isDirectory)) {
    for (const entry of entries) for await (const found of walk(entry)) located.push(found);
  } else {
    for (const file of files) located.push({ file, path: file.webkitRelativePath || file.name });
  }
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  return located.filter(({ path }) => !path.split("/").slice(1).some(isHidden)).sort((a, b) => compare(a.path, b.path));
}

/** Their folder's name, or else the first one's. @param {Located[]} located */
export function nameFor(located) {
  const [first, ...others] = new Set(located.map(({ path }) => path.split("/")[0]));
  return others.length ? `${first} and ${others.length.toLocaleString()} more` : first;
}
