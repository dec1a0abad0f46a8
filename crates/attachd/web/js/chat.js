// Joins the sidebar, the thread and the composer, and keeps them on the conversation that the URL names.

import * as api from "./api.js";
import { Composer } from "./composer.js";
import { find } from "./dom.js";
import { ModelPicker } from "./model-picker.js";
import { clearProblem, showProblem } from "./problem.js";
import { Sidebar } from "./sidebar.js";
import { Thread } from "./thread.js";

/** @import { Limits, Model, Part } from "./types.js" */

const routedKey = () => /^#\/c\/(\w+)$/.exec(location.hash)?.[1];

/** @param {Model[]} models @param {Limits} limits */
export function startChat(models, limits) {
  find("div", "app").hidden = false;
  const picker = new ModelPicker(models);
  const thread = new Thread((replying) => composer.setReplying(replying));
  const composer = new Composer(limits, picker, send, () => thread.stop().catch(showProblem));
  const sidebar = new Sidebar((skey) => {
    if (skey === routedKey()) location.replace("#/");
  });
  /** Counts navigations, so that a late answer is not shown in another conversation. */
  let visit = 0;
  /** The opening of the current conversation, which a message waits for. */
  let opened = Promise.resolve();

  /** @param {string | null} title */
  function setTitle(title) {
    find("h1", "title").textContent = title ?? "New conversation";
    document.title = title ? `${title} · attachd` : "attachd";
  }

  async function open() {
    const mine = ++visit;
    const skey = routedKey();
    clearProblem();
    composer.enter();
    sidebar.select(skey);
    thread.clear(!skey);
    if (!skey) return setTitle(null);
    try {
      const conversation = await api.conversation(skey);
      if (mine !== visit) return;
      setTitle(conversation.title);
      thread.show(skey, conversation.messages);
    } catch (error) {
      if (mine !== visit) return;
      history.replaceState(null, "", "#/");
      await open();
      showProblem(error);
    }
  }

  /** @param {Part[]} parts */
  async function send(parts) {
    const mine = visit;
    const model = picker.current.id;
    let skey = routedKey();
    await opened;
    if (!skey) {
      ({ skey } = await api.createConversation());
      if (mine === visit) history.pushState(null, "", `#/c/${skey}`);
    }
    const { rkey, replyRkey } = await api.send(skey, parts, model);
    if (skey === routedKey()) {
      thread.add(skey, { rkey, value: { role: "user", content: { parts } } });
      const reply = { role: "assistant", content: { parts: [] }, status: "pending", model: { id: model } };
      thread.add(skey, { rkey: replyRkey, value: reply });
    }
    sidebar.refresh().then(() => {
      const title = sidebar.select(routedKey())?.title;
      if (title) setTitle(title);
    }, showProblem);
  }

  addEventListener("hashchange", () => (opened = open()));
  // On a new conversation the link changes no address.
  find("a", "new").onclick = () => composer.enter();
  opened = open();
  sidebar.refresh().catch(showProblem);
}
