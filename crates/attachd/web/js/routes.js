// The page's views, which the address's fragment names.

/** @typedef {{ view: "chat" | "files", skey?: string, owner?: string }} Route */

/** @returns {Route} */
export function currentRoute() {
  if (location.hash === "#/files") return { view: "files" };
  const shared = /^#\/s\/(did:[\w.:%-]+)\/(\w+)$/.exec(location.hash);
  if (shared) return { view: "chat", owner: shared[1], skey: shared[2] };
  return { view: "chat", skey: /^#\/c\/(\w+)$/.exec(location.hash)?.[1] };
}

/** @param {string} skey */
export const chatLink = (skey) => `#/c/${skey}`;

/** @param {string} owner @param {string} skey */
export const sharedLink = (owner, skey) => `${location.origin}/#/s/${owner}/${skey}`;
