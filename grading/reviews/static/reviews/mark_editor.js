// The dialog that edits a mark. Esc saves it, Cancel can be undone, and a reload reopens it.

import { openDraftStore } from "../core/draft_store.js";
import { findMark, getMark, saveMark } from "./marks.js";
import { getQuote } from "./selection.js";

const MAX_QUOTE_LENGTH = 240;
const dialog = document.getElementById("note-editor");
const reopenButton = document.getElementById("reopen-note");
const form = dialog.querySelector("form");
const fields = form.elements;
const draftStore = await openDraftStore(dialog.dataset.slot, dialog.dataset.key);

let originalMark = null;
let canceledMark = null;

function readMark() {
  const suggestion = fields.cut.checked ? "" : fields.suggestion.value || null;
  return { ...originalMark, message: fields.message.value.trim(), suggestion };
}

function isEdited() {
  const { message, suggestion } = readMark();
  return message !== originalMark.message || suggestion !== originalMark.suggestion;
}

function openDialog(mark) {
  originalMark = findMark(mark) ?? { ...mark, message: "", suggestion: null };
  const quotedText = getQuote(mark);
  dialog.querySelector("blockquote").textContent =
    quotedText.length > MAX_QUOTE_LENGTH ? `${quotedText.slice(0, MAX_QUOTE_LENGTH)}…` : quotedText;
  fields.message.value = mark.message;
  fields.suggestion.value = mark.suggestion ?? "";
  fields.cut.checked = mark.suggestion === "";
  dialog.showModal();
  fields.message.select();
  fields.message.dispatchEvent(new Event("input", { bubbles: true }));
}

export const editMark = (annotation) => openDialog(getMark(annotation));

export function openCommentEditor(span) {
  const mark = { ...span, kind: "comment", message: "", suggestion: null };
  openDialog(findMark(mark) ?? mark);
}

export function reopenMarkEditor() {
  reopenButton.hidden = true;
  openDialog(canceledMark);
  fields.message.selectionStart = fields.message.value.length;
}

form.addEventListener("input", () =>
  isEdited() ? draftStore?.keep(readMark()) : draftStore?.forget(),
);

form.addEventListener("submit", (event) => {
  const mark = readMark();
  if (!mark.message) return event.preventDefault();
  originalMark = mark;
  saveMark(mark);
  // Closing the dialog puts the selection back, so this has to come after it.
  setTimeout(() => getSelection().removeAllRanges());
});

dialog.addEventListener("cancel", () => isEdited() && readMark().message && form.requestSubmit());

dialog.addEventListener("close", () => {
  if (dialog.open) return; // The event is queued, and another annotation may be open by now.
  draftStore?.forget();
  if (!isEdited()) return;
  canceledMark = readMark();
  reopenButton.hidden = false;
});

fields.message.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

addEventListener("beforeunload", (event) => {
  if (!draftStore && dialog.open && isEdited()) event.preventDefault();
});

canceledMark = await draftStore?.recover();
if (canceledMark) reopenMarkEditor();
