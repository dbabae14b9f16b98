// Archives locally stored text as draft versions when the assignment is closed and has no editor.

import { openDraftStore } from "../core/draft_store.js";

const form = document.getElementById("recovery");
const draftStore = await openDraftStore(form.dataset.slot, form.dataset.key);
const newestDraft = { ...(await draftStore?.recover()), remove: draftStore?.forget };

for (const { text, remove } of [newestDraft, ...((await draftStore?.recoverOthers()) ?? [])]) {
  if (!text?.trim()) continue;
  const body = new URLSearchParams([...new FormData(form), ["text", text]]);
  const response = await fetch(form.action, { method: "POST", body, redirect: "manual" }).catch(
    () => null,
  );
  if (!response?.ok) break;
  remove();
  form.hidden = false;
}
