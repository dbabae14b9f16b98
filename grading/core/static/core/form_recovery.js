// Persists a textarea's unsubmitted text across reloads and sign-ins. Wrap the textarea in an
// element with `data-retain` and `{% device_storage %}`, and give submitted texts `data-sent`.

import { openDraftStore } from "./draft_store.js";

const normalizeWhitespace = (text) => text.replace(/\s+/g, " ").trim();

async function retainText(container) {
  container.dataset.retain = "loading";
  const textarea = container.querySelector("textarea");
  const draftStore = await openDraftStore(container.dataset.slot, container.dataset.key);
  const { text = "" } = (await draftStore?.recover()) ?? {};
  const submittedTexts = [...document.querySelectorAll("[data-sent]")].map((node) =>
    normalizeWhitespace(node.textContent),
  );
  const storeText = () =>
    (textarea.value ? draftStore?.keep({ text: textarea.value }) : draftStore?.forget());
  if (textarea?.value) storeText();
  else if (submittedTexts.includes(normalizeWhitespace(text))) draftStore?.forget();
  else if (textarea && text) {
    textarea.value = text;
    textarea.closest("details")?.setAttribute("open", "");
  }
  textarea?.addEventListener("input", storeText);
  container.dataset.retain = "ready";
}

const initializeTextareas = () => document.querySelectorAll('[data-retain=""]').forEach(retainText);
initializeTextareas();
document.addEventListener("htmx:afterSettle", initializeTextareas);
