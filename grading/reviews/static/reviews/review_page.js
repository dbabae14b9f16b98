// Keyboard shortcuts and button actions of the review page. Navigation waits for the autosave.

import { form, isSaved, cancelAutosave, saveReview } from "./autosave.js";
import { focusPicker, saveComment } from "./saved_comments.js";
import { closeAnnotation, getCurrentSegment, renderEssay, stepMark, toggleMark } from "./marks.js";
import { openCommentEditor, editMark, reopenMarkEditor } from "./mark_editor.js";
import {
  focusScore,
  restoreCustomText,
  setCustomText,
  showAutomaticTexts,
  stepScore,
  stepTrait,
  typeScore,
} from "./scores.js";
import { isSelecting, moveSelection, getSelectedSpan, startSelecting } from "./selection.js";

const getById = (id) => document.getElementById(id);
const shortcutsCheckbox = getById("keys-on");
const ARROW_STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 };

let isNavigating = false;

function callWithAnnotation(element, callback) {
  const annotation = element.closest(".note");
  if (annotation) callback(annotation);
}

const ACTIONS = {
  releaseReview: () => form.elements.release.click(),
  addComment() {
    const span = getSelectedSpan();
    if (span) return openCommentEditor(span);
    const textarea = form.elements.comment;
    textarea.focus();
    textarea.selectionStart = textarea.value.length;
  },
  toggleMark: (element) => callWithAnnotation(element, toggleMark),
  editMark: (element) => callWithAnnotation(element, editMark),
  editCustomText: (element) => setCustomText(element.closest(".wording"), true),
  discardCustomText: (element) => setCustomText(element.closest(".wording"), false),
  restoreCustomText: (element) => restoreCustomText(element.closest(".wording")),
  reopenMarkEditor,
  saveComment: (element) => saveComment(element.closest(".bank")),
  showShortcuts: () => getById("keys").showModal(),
  closeDialog: (element) => element.closest("dialog").close(),
};

const KEY_ACTIONS = {
  r: () => (getById("saved").textContent = "To release, press Ctrl+Enter."),
  u: () => getById("undo")?.click(),
  n: () => getById("next")?.click(),
  p: () => getById("previous")?.click(),
  s: () => focusScore(),
  j: () => stepMark(1),
  k: () => stepMark(-1),
  x: ACTIONS.toggleMark,
  e: ACTIONS.editMark,
  t: () => startSelecting(getCurrentSegment()),
  c: ACTIONS.addComment,
  b: () => focusPicker({ startsNewLine: true }),
  "?": ACTIONS.showShortcuts,
};

function getKeyAction({ key, target, shiftKey, ctrlKey, metaKey, altKey, repeat }) {
  // A closed dialog keeps the focus until the next frame, and a quick key must not be lost there.
  if (target.closest("dialog[open]") || altKey) return null;
  if (ctrlKey || metaKey) return key === "Enter" && !repeat && ACTIONS.releaseReview;
  if (key === "Escape") return leaveField;
  if (target.matches("textarea, input[type=number]") || !shortcutsCheckbox.checked) return null;
  // Typing while a saved comment has focus continues the search, and is never a shortcut.
  if (target.closest(".bank") && /^\S$/u.test(key))
    return void focusPicker({ startsNewLine: false });
  const [step, isHorizontal] = [ARROW_STEPS[key], key === "ArrowLeft" || key === "ArrowRight"];
  if (isSelecting()) {
    if (step) return () => moveSelection(isHorizontal ? "word" : "sentence", step > 0, shiftKey);
    if (key === "Enter") return ACTIONS.addComment;
  }
  if (target.closest(".scoring")) {
    if (step) return () => (isHorizontal ? stepScore : stepTrait)(step);
    if (key === "Enter") return () => stepTrait(1);
    if (/^[-\d.,]$/.test(key)) return () => typeScore(key.replace(",", "."));
  }
  // Ignore key repeat, so that holding a key does not navigate repeatedly.
  return repeat && !"jk".includes(key) ? null : KEY_ACTIONS[key];
}

function leaveField(element) {
  closeAnnotation();
  element.blur();
  getSelection().removeAllRanges();
}

document.addEventListener("keydown", (event) => {
  const action = !event.isComposing && getKeyAction(event);
  if (!action) return;
  event.preventDefault();
  action(event.target);
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-do]");
  if (button) return ACTIONS[button.dataset.do](button);
  const link = event.target.closest("a[href]");
  if (link?.matches("[data-discard]")) return cancelAutosave();
  if (!link || link.hash || event.ctrlKey || event.metaKey || isSaved()) return;
  event.preventDefault();
  if (await saveReview()) link.click();
});

document.addEventListener("submit", async (event) => {
  const { target, submitter } = event;
  if (target.method === "dialog") return;
  if (isNavigating) return event.preventDefault();
  if (submitter?.name === "onto" || isSaved()) {
    isNavigating = true;
    return cancelAutosave();
  }
  event.preventDefault();
  // A form can't be submitted again from within its own submit event.
  if (await saveReview()) setTimeout(() => target.requestSubmit(submitter));
});
addEventListener("pageshow", () => (isNavigating = false));

form.addEventListener("saved", ({ detail }) => {
  getById("totals").innerHTML = detail.parts.totals;
  getById("explanation").innerHTML = detail.parts.grade;
  if (detail.parts.annotated_essay) renderEssay(detail.parts.annotated_essay);
  showAutomaticTexts(detail.automatic);
});

document.addEventListener(
  "selectionchange",
  () => (getById("annotate").hidden = !getSelectedSpan()),
);
getById("annotate").addEventListener("pointerdown", (event) => event.preventDefault());

function applyShortcutsSetting() {
  document.body.classList.toggle("without-keys", !shortcutsCheckbox.checked);
}

try {
  shortcutsCheckbox.addEventListener("change", applyShortcutsSetting);
  shortcutsCheckbox.checked = localStorage.getItem("traitmark-keys") !== "off";
  shortcutsCheckbox.addEventListener("change", () =>
    localStorage.setItem("traitmark-keys", shortcutsCheckbox.checked ? "on" : "off"),
  );
} catch {
  // A frame may be denied storage access. The setting then lasts for this page.
}
applyShortcutsSetting();
document.body.dataset.ready = "";
