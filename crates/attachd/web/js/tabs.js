// News for the browser's other tabs.

/** @typedef {{ type: "user", did: string } | { type: "conversation", skey: string } | { type: "files", skey?: undefined }} News */

const channel = new BroadcastChannel("attachd");

/** @param {News} news */
export const tellTabs = (news) => channel.postMessage(news);

/** @param {(news: News) => void} listener */
export const onNews = (listener) => channel.addEventListener("message", ({ data }) => listener(data));
