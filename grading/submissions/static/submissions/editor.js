// The editor's word count and autosave. Each change is stored locally (draft_store.js) and then sent
// to the server. The local copy is deleted once the server has the same text.

import { openDraftStore } from "../core/draft_store.js";

const DEBOUNCE_MS = 1500;
const RETRY_MS = 5000;
const TIMEOUT_MS = 15000;
const KEEPALIVE_BYTES = 60000; // Below the browser's body size limit for keepalive requests.

const createRevision = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
const getById = (id) => document.getElementById(id);

function updateWordCount(form) {
  // The server finds the heading and the references at each save.
  const unscoredCount = Number(form.dataset.unscoredWords);
  const wordCount = Math.max(
    0,
    form.elements.text.value.split(/\s+/).filter(Boolean).length - unscoredCount,
  );
  const [minWords, maxWords] = [Number(form.dataset.minWords), Number(form.dataset.maxWords)];
  const formatNumber = (value) => value.toLocaleString("en");
  let label = `${formatNumber(wordCount)} ${wordCount === 1 ? "word" : "words"}`;
  if (wordCount > maxWords) label += `, ${formatNumber(wordCount - maxWords)} over the maximum`;
  else if (wordCount && wordCount < minWords)
    label += `, ${formatNumber(minWords - wordCount)} short of the minimum`;
  if (unscoredCount) label += ` (${formatNumber(unscoredCount)} more not counted)`;
  getById("count").textContent = label;
  getById("count").classList.toggle("over", wordCount > maxWords);
}

class Editor {
  constructor(form, draftStore) {
    this.form = form;
    this.textarea = form.elements.text;
    this.draftStore = draftStore;
    this.savedText =
      "unsaved" in form.dataset ? null : this.textarea.defaultValue.replace(/\r\n?/g, "\n");
    // The revisions that this text may overwrite.
    this.knownRevisions = [form.dataset.revision];
    this.nextRevision = createRevision();
    this.queue = Promise.resolve();
    this.localWrite = Promise.resolve(false);
    this.isSubmitting = this.isSubmitPending = this.isCleared = false;
    this.unarchivedDrafts = []; // Other tabs' unsaved texts, which the server doesn't have yet.
    this.conflictingDraft = this.timer = null;
  }

  get isDirty() {
    return !this.isCleared && this.textarea.value !== this.savedText;
  }

  async startAutosave() {
    const recoveredDraft = await this.draftStore?.recover();
    if (recoveredDraft?.text === this.savedText) this.draftStore.forget();
    else if (recoveredDraft && !this.isDirty)
      [this.textarea.value, this.knownRevisions] = [recoveredDraft.text, recoveredDraft.known];
    else if (recoveredDraft) this.unarchivedDrafts.push({ text: recoveredDraft.text });
    this.unarchivedDrafts.push(...((await this.draftStore?.recoverOthers()) ?? []));
    if (this.unarchivedDrafts.length) this.saveDraft();
    this.textarea.readOnly = false;
    if (this.isDirty) this.handleChange();
    updateWordCount(this.form);

    this.textarea.addEventListener("input", () => this.handleChange());
    this.form.addEventListener("submit", (event) => this.submitForm(event));
    getById("restore").addEventListener("submit", (event) => this.submitForm(event));
    getById("keep-mine").addEventListener("click", () => this.resolveConflict(this.textarea.value));
    getById("take-other").addEventListener("click", () =>
      this.resolveConflict(this.conflictingDraft.text),
    );
    addEventListener("online", () => this.saveDraft());
    addEventListener("focus", () => this.handleReturn());
    addEventListener(
      "pageshow",
      (event) => event.persisted && (this.isDirty ? this.handleReturn() : location.reload()),
    );
    addEventListener("pagehide", () => this.handleLeave());
    document.addEventListener("visibilitychange", () =>
      document.hidden ? this.handleLeave() : this.handleReturn(),
    );
    addEventListener("beforeunload", (event) => {
      if (this.isDirty && !this.isSubmitting && !this.form.matches(".keeps"))
        event.preventDefault();
    });
  }

  handleChange() {
    updateWordCount(this.form);
    this.storeLocally();
    if (!this.form.querySelector("[data-failure]:not([hidden])")) this.showStatus("Saving…");
    this.scheduleSave(DEBOUNCE_MS);
  }

  storeLocally() {
    if (!this.draftStore) return;
    this.localWrite = this.draftStore.keep({
      text: this.textarea.value,
      known: [...this.knownRevisions, this.nextRevision],
    });
    this.localWrite.then((isStored) => this.form.classList.toggle("keeps", isStored));
  }

  scheduleSave(delay) {
    this.timer ??= setTimeout(() => this.saveDraft(), delay);
  }

  // Saves are serialized. Each resolves to a failure code, which is empty on success.
  saveDraft({ force = false } = {}) {
    clearTimeout(this.timer);
    this.timer = null;
    this.queue = this.queue.then(async () => {
      if (this.isCleared) return "cleared";
      if (this.conflictingDraft) return "two-versions";
      let outcome = this.isDirty || force ? await this.sendDraft() : {};
      if (outcome.failure === "forbidden") {
        // The sign-in has ended or been renewed, and the page's CSRF token with it.
        outcome = await this.sendRequest();
        if (!outcome.failure) outcome = await this.sendDraft();
      }
      if (!outcome.failure || outcome.other) await this.archiveOtherDrafts();
      this.showOutcome(outcome);
      return outcome.failure;
    });
    return this.queue;
  }

  async archiveOtherDrafts() {
    while (this.unarchivedDrafts.length) {
      const [{ text, remove }] = this.unarchivedDrafts;
      if (text?.trim() && text !== this.textarea.value) {
        if ((await this.archiveText(text)).failure) return;
        getById("archived").hidden = false;
      }
      remove?.();
      this.unarchivedDrafts.shift();
    }
  }

  archiveText(text) {
    return this.sendRequest({
      method: "POST",
      body: this.buildBody({ text, revision: this.nextRevision, archive: "on" }),
    });
  }

  buildBody(fields) {
    const csrfmiddlewaretoken = this.form.elements.csrfmiddlewaretoken.value;
    return new URLSearchParams({ ...fields, owner: this.form.dataset.owner, csrfmiddlewaretoken });
  }

  async sendDraft() {
    const [text, revision] = [this.textarea.value, this.nextRevision];
    const body = this.buildBody({ text, revision, replaces: this.knownRevisions.join(" ") });
    // A save may succeed although its response is lost, so record every revision sent.
    this.knownRevisions.push(revision);
    this.knownRevisions.splice(10, Math.max(0, this.knownRevisions.length - 20));
    this.nextRevision = createRevision();
    const outcome = await this.sendRequest({
      method: "POST",
      body,
      keepalive: `${body}`.length < KEEPALIVE_BYTES,
    });
    if (!outcome.failure) {
      this.knownRevisions = this.knownRevisions.slice(
        Math.max(0, this.knownRevisions.indexOf(revision)),
      );
      this.savedText = text;
      this.form.dataset.unscoredWords = outcome.unscored_word_count;
      updateWordCount(this.form);
    }
    return outcome;
  }

  async sendRequest(options = {}) {
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(this.form.dataset.draft, { ...options, signal });
      if (response.status === 403) return { failure: options.body ? "forbidden" : "signed-out" };
      if (response.status === 404) return this.clearPage();
      // A visitor is sent to the sign-in page, and a teacher to the queue.
      if (response.redirected) return { failure: "signed-out" };
      const outcome = await response.json();
      if (`${outcome.owner}` !== this.form.dataset.owner) return this.clearPage();
      for (const input of document.getElementsByName("csrfmiddlewaretoken"))
        input.value = outcome.csrf;
      return { ...outcome, failure: response.ok ? "" : outcome.other ? "two-versions" : "refused" };
    } catch {
      return { failure: "offline" };
    }
  }

  showOutcome({ failure, other, detail }) {
    if (this.isCleared) return;
    if (failure === "forbidden") failure = "signed-out";
    this.conflictingDraft = other;
    getById("other").value = other?.text ?? "";
    this.form.querySelector("[data-failure=refused]").textContent = detail ?? "";
    for (const notice of this.form.querySelectorAll("[data-failure]")) {
      notice.hidden = notice.dataset.failure !== failure;
    }
    if (this.isDirty) this.storeLocally();
    else this.draftStore?.forget();
    if (failure) this.showStatus(this.isDirty ? "Not saved yet" : "");
    else this.showStatus(this.isDirty ? "Saving…" : "Draft saved");
    if (failure === "offline" || failure === "signed-out") {
      this.timer ??= setTimeout(() => this.saveDraft({ force: true }), RETRY_MS);
    }
  }

  showStatus(message) {
    if (getById("saving").textContent !== message) getById("saving").textContent = message;
  }

  async resolveConflict(text) {
    if (this.isResolving) return;
    this.isResolving = true;
    const { failure } = await this.archiveText(
      text === this.conflictingDraft.text ? this.textarea.value : this.conflictingDraft.text,
    );
    this.isResolving = false;
    if (failure && failure !== "refused")
      return this.showStatus("Not saved yet: try again when you are connected");
    [this.knownRevisions, this.savedText, this.conflictingDraft] = [
      [this.conflictingDraft.revision],
      this.conflictingDraft.text,
      null,
    ];
    this.textarea.value = text;
    this.textarea.focus();
    updateWordCount(this.form);
    this.saveDraft();
  }

  // Save first, to verify the connection and the session before leaving the page.
  async submitForm(event) {
    if (this.isSubmitting) return;
    event.preventDefault();
    if (this.isSubmitPending) return;
    const { target, submitter } = event;
    this.isSubmitPending = true;
    const failure = await this.saveDraft({ force: target === this.form });
    this.isSubmitPending = false;
    if (failure) return getById("trouble").focus();
    this.isSubmitting = true;
    // A form can't be submitted again from within its own submit event.
    setTimeout(() => target.requestSubmit(submitter));
  }

  handleLeave() {
    if (this.isDirty && !this.conflictingDraft && !this.isSubmitting)
      this.sendDraft().then((outcome) => outcome.failure || this.showOutcome(outcome));
  }

  // Check the session when the tab regains focus, since the user may have changed.
  async handleReturn() {
    this.isSubmitting = false;
    const { failure } = await this.sendRequest();
    if (failure === "signed-out" && (!this.isDirty || (await this.localWrite))) this.clearPage();
    else if (this.isDirty) this.saveDraft();
  }

  // Hide the essay and reload. The local copy is restored when its author next signs in.
  async clearPage() {
    if (!this.isCleared) {
      this.isCleared = document.body.hidden = true;
      await this.localWrite;
      location.replace(this.form.action);
    }
    return { failure: "cleared" };
  }
}

const form = getById("editor");
if (form) {
  form.elements.text.readOnly = true;
  // With a phone's keyboard open, the visible area starts below the top of the layout.
  visualViewport?.addEventListener("scroll", () =>
    form.style.setProperty("--viewport-top", `${visualViewport.offsetTop}px`),
  );
  await new Editor(form, await openDraftStore(form.dataset.slot, form.dataset.key)).startAutosave();
}
