// The page's views, which the address's fragment names.

/**
 * @typedef {object} Route
 * @property {"chat" | "files" | "collections"} view
 * @property {string} [skey]
 * @property {string} [rkey] A message whose branch to move to.
 * @property {string} [owner] Of a conversation that is shared with the user.
 * @property {string} [id] A collection's.
 */

export const COLLECTIONS_LINK = "#/collections";

/** @returns {Route} */
export function currentRoute() {
  if (location.hash === "#/files") return { view: "files" };
  const collections = /^#\/collections(?:\/([\w-]+))?$/.exec(location.hash);
  if (collections) return { view: "collections", id: collections[1] };
  const shared = /^#\/s\/(did:[\w.:%-]+)\/(\w+)$/.exec(location.hash);
  if (shared) return { view: "chat", owner: shared[1], skey: shared[2] };
  const [, skey, rkey] = /^#\/c\/(\w+)(?:\/(\w[\w.]*))?$/.exec(location.hash) ?? [];
  return { view: "chat", skey, rkey };
}

/** @param {string} skey @param {string} [rkey] */
export const chatLink = (skey, rkey) => `#/c/${skey}${rkey ? `/${rkey}` : ""}`;

/** @param {string} id */
export const collectionLink = (id) => `${COLLECTIONS_LINK}/${id}`;

/** @param {string} owner @param {string} skey */
export const sharedLink = (owner, skey) => `${location.origin}/#/s/${owner}/${skey}`;
