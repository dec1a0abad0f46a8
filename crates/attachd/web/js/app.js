// Joins the parts of the page, and keeps them on the view that the address names.

import * as api from "./api.js";
import { Composer } from "./composer.js";
import { connection } from "./connection.js";
import { Conversation } from "./conversation.js";
import { askTitle } from "./dialogs.js";
import { find, setText } from "./dom.js";
import { Draft } from "./draft.js";
import { onFiles } from "./file-sources.js";
import { FilesPage } from "./files-page.js";
import { hasStatus, isFinal } from "./http.js";
import { ModelPicker } from "./model-picker.js";
import { Pane } from "./pane.js";
import { clearProblem, showProblem } from "./problem.js";
import { chatLink, currentRoute } from "./routes.js";
import { session } from "./session.js";
import { showSharing } from "./sharing.js";
import { Sidebar } from "./sidebar.js";
import { onNews, tellTabs } from "./tabs.js";
import { Thread } from "./thread.js";

/** @import { Limits, Model, Sent } from "./types.js" */

export class App {
  #limits;
  #picker;
  #composer;
  #thread;
  #pane = new Pane();
  #filesPage = new FilesPage(this.#pane);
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
    this.#composer = new Composer(this.#picker);
    this.#thread = new Thread(this.#picker, this.#pane, (skey, sent) => this.#changed(skey, sent));
    find("button", "rename").onclick = () => this.#rename().catch(showProblem);
    find("button", "share").onclick = () => this.#share().catch(showProblem);
    // On a new conversation the link changes no address.
    find("a", "new").onclick = () => this.#composer.focus();
    addEventListener("hashchange", () => this.#open());
    connection.addEventListener("restored", () => this.#catchUp());
    document.addEventListener("visibilitychange", () => document.hidden || this.#catchUp());
    onNews((news) => news.type !== "user" && this.#catchUp(news.skey));
    onFiles((files) => this.#attach(files));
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
    const { view, skey, owner } = currentRoute();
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
    this.#drawHeader();
    void this.#refresh();
    if (conversation?.isOwn && session.isOnPds) this.#askIfShared(conversation).catch(() => {});
  }

  /** A view with no message box gives way to a new conversation. @param {File[]} files */
  #attach(files) {
    if (session.ended.aborted) return;
    const { view, owner } = currentRoute();
    if (view !== "chat" || owner) {
      history.pushState(null, "", "#/");
      this.#open();
    }
    this.#composer.attach(files);
  }

  /** @param {string} [leaf] A message to bring into view. */
  async #refresh(leaf) {
    const conversation = this.#conversation;
    try {
      await conversation?.refresh(leaf);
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
    for (const list of [this.#sidebar, this.#filesPage]) {
      list.refresh().catch((error) => connection.isLost || showProblem(error));
    }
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
    await this.#refresh(sent?.replyRkey);
  }

  async #rename() {
    const conversation = this.#conversation;
    const title = conversation && (await askTitle(conversation.title ?? ""));
    if (!conversation || !title) return;
    await api.rename(conversation.base, title);
    await this.#changed(conversation.skey);
  }

  async #share() {
    const conversation = this.#conversation;
    if (!conversation) return;
    await showSharing(conversation, ({ mode }) => {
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

  #drawHeader() {
    const conversation = this.#conversation;
    const isFiles = currentRoute().view === "files";
    const title = isFiles ? "Your files" : conversation?.title;
    const untitled = conversation && !conversation.isLoaded ? "Loading…" : "New conversation";
    setText(find("h1", "title"), title ?? untitled);
    document.title = title ? `${title} · attachd` : "attachd";
    for (const id of ["rename", "share"]) find("button", id).hidden = !conversation?.isOwn;
    find("span", "shared-mark").hidden = !(conversation?.isOwn && conversation.isShared);
    find("div", "picker").hidden = isFiles || conversation?.isOwn === false;
    const owner = conversation?.owner;
    find("p", "shared-by").hidden = !owner;
    setText(find("p", "shared-by"), owner ? `Shared by ${owner.handle ?? owner.did}. You can only read it.` : "");
  }
}
