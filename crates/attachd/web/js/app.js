// Joins the parts of the page, and keeps them on the view that the address names.

import * as api from "./api.js";
import { Collecting } from "./collecting.js";
import { Composer } from "./composer.js";
import { connection } from "./connection.js";
import { Conversation } from "./conversation.js";
import { askTitle } from "./dialogs.js";
import { find, setText } from "./dom.js";
import { Draft } from "./draft.js";
import { onFiles } from "./file-sources.js";
import { FilesPage } from "./files-page.js";
import { drawHeader } from "./header.js";
import { hasStatus, isFinal } from "./http.js";
import { ModelPicker } from "./model-picker.js";
import { Pane } from "./pane.js";
import { clearProblem, showProblem } from "./problem.js";
import { chatLink, currentRoute } from "./routes.js";
import { session } from "./session.js";
import { shareConversation } from "./sharing.js";
import { Sidebar } from "./sidebar.js";
import { onNews, tellTabs } from "./tabs.js";
import { Thread } from "./thread.js";

/** @import { Chosen } from "./folders.js" */
/** @import { Heading } from "./header.js" */
/** @import { Named } from "./reference.js" */
/** @import { Limits, Model, Sent } from "./types.js" */

const DROP_WORDS = {
  chat: "Drop files to attach them",
  files: "Drop files to ask about them",
  collections: "Drop files or a folder to make a collection",
  collection: "Drop files or a folder to add them",
};

export class App {
  #limits;
  #picker;
  #composer;
  #thread;
  #pane = new Pane();
  #filesPage = new FilesPage(this.#pane, (named) => this.#askAbout(named));
  #collecting = new Collecting(this.#pane, ({ id, name }) => this.#askAbout({ kind: "collection", id, name }));
  #sidebar = new Sidebar((skey) => {
    this.#draftOf(skey).discard();
    tellTabs({ type: "conversation", skey });
    if (skey === currentRoute().skey) location.replace("#/");
    this.#filesPage.refresh().catch(showProblem);
  });
  /** @type {Map<string, Draft>} By conversation, with "" for the one not yet begun. */
  #drafts = new Map();
  /** @type {Conversation | undefined} */
  #conversation;

  /** @param {Model[]} models @param {Limits} limits */
  constructor(models, limits) {
    find("div", "app").hidden = false;
    this.#limits = limits;
    this.#picker = new ModelPicker(models);
    this.#composer = new Composer(this.#picker, this.#pane);
    this.#thread = new Thread(this.#picker, this.#pane, (skey, sent) => this.#changed(skey, sent));
    this.#collecting.addEventListener("change", () => this.#drawHeader());
    // On a new conversation the link changes no address.
    find("a", "new").onclick = () => this.#composer.focus();
    addEventListener("hashchange", () => this.#open());
    connection.addEventListener("restored", () => this.#catchUp());
    document.addEventListener("visibilitychange", () => document.hidden || this.#catchUp());
    onNews((news) => news.type !== "user" && this.#catchUp(news.skey));
    onFiles((chosen) => this.#take(chosen));
    session.ended.addEventListener("abort", () => {
      this.#conversation?.close();
      this.#thread.show(undefined);
      document.title = "attachd";
    });
    this.#open();
    this.#sidebar.refresh().catch(showProblem);
  }

  /** @param {string} skey */
  #draftOf(skey) {
    const draft =
      this.#drafts.get(skey) ?? new Draft(skey, this.#limits, (to, sent) => this.#delivered(skey, to, sent));
    this.#drafts.set(skey, draft);
    return draft;
  }

  #open() {
    if (session.ended.aborted) return;
    const route = currentRoute();
    const { view, skey, rkey, owner } = route;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    clearProblem();
    this.#conversation?.close();
    const conversation = skey ? new Conversation(skey, owner) : undefined;
    this.#conversation = conversation;
    conversation?.addEventListener("change", () => this.#drawHeader());
    conversation?.addEventListener("moved", () => this.#picker.follow(conversation.lastModel));
    find("div", "welcome").hidden = view !== "chat" || Boolean(skey);
    this.#sidebar.select(owner ? undefined : skey);
    this.#thread.show(conversation);
    this.#composer.show(view === "chat" && !owner ? this.#draftOf(skey ?? "") : undefined, conversation);
    this.#filesPage.show(view === "files");
    this.#collecting.show(route);
    if (view !== "chat") find("div", "scroller").scrollTop = 0;
    setText(find("span", "drop-words"), DROP_WORDS[route.id ? "collection" : view]);
    this.#drawHeader();
    if (conversation && rkey) void this.#openAt(conversation, rkey);
    else void this.#refresh();
    this.#refreshLists(this.#filesPage, this.#collecting);
    if (conversation?.isOwn && session.isOnPds) this.#askIfShared(conversation).catch(() => {});
  }

  /** A reload must not move there again. @param {Conversation} conversation @param {string} rkey */
  async #openAt(conversation, rkey) {
    history.replaceState(null, "", chatLink(conversation.skey));
    await this.#thread.goTo(conversation, rkey).catch(() => this.#refresh());
  }

  /** @param {Chosen} chosen */
  #take(chosen) {
    if (session.ended.aborted) return;
    if (currentRoute().view === "collections") return void this.#collecting.take(chosen).catch(showProblem);
    this.#bringComposer();
    this.#composer.attach(chosen.files);
  }

  /** @param {Named} named */
  #askAbout(named) {
    this.#bringComposer();
    this.#composer.refer(named);
  }

  /** A view with no message box gives way to a new conversation. */
  #bringComposer() {
    const { view, owner } = currentRoute();
    if (view === "chat" && !owner) return;
    history.pushState(null, "", "#/");
    this.#open();
  }

  async #refresh() {
    const conversation = this.#conversation;
    try {
      await conversation?.refresh();
    } catch (error) {
      if (conversation !== this.#conversation) return;
      if (hasStatus(error, 400, 404)) {
        history.replaceState(null, "", "#/");
        this.#open();
      }
      // An outage has its own banner, and its end brings another try.
      if (isFinal(error) || !connection.isLost) showProblem(error);
    }
  }

  /** @param {string} [skey] The conversation that changed, if only one did. */
  #catchUp(skey) {
    if (session.ended.aborted) return;
    if (!skey || skey === this.#conversation?.skey) void this.#refresh();
    this.#refreshLists(this.#sidebar, this.#filesPage, this.#collecting);
  }

  /** @param {{ refresh: () => Promise<void> }[]} lists */
  #refreshLists(...lists) {
    for (const list of lists) list.refresh().catch((error) => connection.isLost || showProblem(error));
  }

  /** @param {string} from The draft's conversation @param {string} skey @param {Sent} sent */
  async #delivered(from, skey, sent) {
    const route = currentRoute();
    if (!from && route.view === "chat" && !route.skey) {
      this.#draftOf(skey).takeOver(this.#draftOf(""));
      history.pushState(null, "", chatLink(skey));
      this.#open();
    }
    await this.#changed(skey, sent);
  }

  /** This tab has changed a conversation. @param {string} skey @param {Sent} [sent] */
  async #changed(skey, sent) {
    tellTabs({ type: "conversation", skey });
    this.#sidebar.refresh().catch(showProblem);
    if (skey !== this.#conversation?.skey) return;
    if (sent) this.#thread.pin();
    await this.#refresh();
  }

  async #rename() {
    const conversation = this.#conversation;
    const title = conversation && (await askTitle("conversation", conversation.title ?? ""));
    if (!conversation || !title) return;
    await api.rename(conversation.base, title);
    await this.#changed(conversation.skey);
  }

  async #share() {
    const conversation = this.#conversation;
    if (!conversation) return;
    await shareConversation(conversation, ({ mode }) => {
      conversation.isShared = mode !== "private";
      this.#drawHeader();
      void this.#changed(conversation.skey);
    });
  }

  /** A PDS tells this only when it is asked. @param {Conversation} conversation */
  async #askIfShared(conversation) {
    conversation.isShared = (await api.audience(conversation.base)).mode !== "private";
    this.#drawHeader();
  }

  /** @returns {Heading} */
  get #chatHeading() {
    if (!this.#conversation) return { untitled: "New conversation", hasPicker: true };
    const { title, owner, isOwn, isLoaded, isShared } = this.#conversation;
    return {
      title,
      untitled: isLoaded ? "New conversation" : "Loading…",
      actions: isOwn ? { rename: () => this.#rename(), share: () => this.#share() } : undefined,
      owner,
      isShared: isOwn && isShared,
      hasPicker: isOwn,
    };
  }

  #drawHeader() {
    const headings = { chat: this.#chatHeading, files: { title: "Your files" }, collections: this.#collecting.heading };
    drawHeader(headings[currentRoute().view]);
  }
}
