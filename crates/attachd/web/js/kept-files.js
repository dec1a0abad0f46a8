// The bytes of drafts' files, so that an upload can start again after a reload.

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** @template T @param {(store: IDBObjectStore) => IDBRequest<T>} ask */
async function inStore(ask) {
  try {
    if (!database) {
      const opening = indexedDB.open("attachd");
      opening.onupgradeneeded = () => opening.result.createObjectStore("files");
      database = settled(opening);
    }
    return await settled(ask((await database).transaction("files", "readwrite").objectStore("files")));
  } catch {
    return undefined; // A browser may refuse the space. A card that lacks its bytes says so.
  }
}

/** @param {string} id @param {File} file */
export const keepFile = (id, file) => inStore((store) => store.put(file, id));

/** @param {string} id @returns {Promise<File | undefined>} */
export const keptFile = (id) => inStore((store) => store.get(id));

/** @param {string} id */
export const dropFile = (id) => inStore((store) => store.delete(id));

export const dropAllFiles = () => inStore((store) => store.clear());
