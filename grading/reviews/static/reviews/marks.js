// Navigates between marks, and dismisses, restores and stores them.
// The form's `marks` field holds those that the student will see.

import { scheduleSave, form } from "./autosave.js";

const region = document.getElementById("marked");

let currentAnnotation = null;

const getAnnotations = () => [...region.querySelectorAll(".note")];
export const getMark = (annotation) => JSON.parse(annotation.dataset.mark);
const getSegments = (annotation) =>
  region.querySelectorAll(`[data-note="${annotation.id.split("-")[1]}"]`);
const hasSameKey = (mark, otherMark) =>
  mark.start === otherMark.start && mark.end === otherMark.end && mark.kind === otherMark.kind;
const findAnnotation = (mark) =>
  getAnnotations().find((annotation) => hasSameKey(getMark(annotation), mark));
const isDismissed = (annotation) => annotation.parentElement.matches(".dismissed");
const getRetainedMarks = () => JSON.parse(form.elements.marks.value || "[]");

/** Return the first text segment of the current annotation's mark, or null. */
export const getCurrentSegment = () => currentAnnotation && getSegments(currentAnnotation)[0];

function storeMark(mark, isRetained) {
  const otherMarks = getRetainedMarks().filter((otherMark) => !hasSameKey(otherMark, mark));
  form.elements.marks.value = JSON.stringify(isRetained ? [...otherMarks, mark] : otherMarks);
}

function updateSegmentClasses(annotation) {
  for (const segment of getSegments(annotation)) {
    segment.classList.toggle("dismissed", isDismissed(annotation));
    segment.classList.toggle("current", annotation.matches(".note-card"));
  }
}

// As links, marks couldn't be selected by dragging, and each would be a stop for Tab.
function prepareSegments() {
  for (const segment of region.querySelectorAll(".marked")) {
    for (const name of ["href", "tabindex", "aria-label"]) segment.removeAttribute(name);
  }
  for (const annotation of getAnnotations()) {
    updateSegmentClasses(annotation);
    // Show the suggestion inline, so that a mark can be reviewed without opening its annotation.
    const { suggestion, kind } = getMark(annotation);
    const label =
      kind === "comment" ? kind : annotation.querySelector("strong").textContent.toLowerCase();
    const lastSegment = [...getSegments(annotation)].at(-1);
    lastSegment.dataset.fix = suggestion === "" ? "" : suggestion?.trim().slice(0, 24) || label;
    lastSegment.classList.toggle("fixed", Boolean(suggestion?.trim()));
    for (const segment of getSegments(annotation))
      segment.classList.toggle("cut", suggestion === "");
  }
}

/** Close the open annotation. It stays current, so that navigation continues from it. */
export function closeAnnotation() {
  if (!currentAnnotation) return;
  currentAnnotation.classList.remove("note-card");
  updateSegmentClasses(currentAnnotation);
}

function openAnnotation(annotation) {
  closeAnnotation();
  currentAnnotation = annotation;
  annotation.classList.add("note-card");
  updateSegmentClasses(annotation);
  const containerRect = annotation.offsetParent.getBoundingClientRect();
  const lineRect = [...[...getSegments(annotation)].at(-1).getClientRects()].at(-1);
  const maxLeft = containerRect.width - annotation.offsetWidth - 8;
  const leftOffset = Math.max(0, Math.min(lineRect.left - containerRect.left - 16, maxLeft));
  annotation.style.left = `${leftOffset}px`;
  annotation.style.top = `${lineRect.bottom - containerRect.top + 8}px`;
  annotation.focus({ preventScroll: true });
  getCurrentSegment().scrollIntoView({ block: "nearest" });
  annotation.scrollIntoView({ block: "nearest" });
}

export function stepMark(step) {
  const annotations = getAnnotations();
  const index = currentAnnotation
    ? annotations.indexOf(currentAnnotation) + step
    : Math.min(step, 0);
  if (annotations.length) openAnnotation(annotations.at(index % annotations.length));
}

export function toggleMark(annotation) {
  const isNowDismissed = annotation.parentElement.classList.toggle("dismissed");
  annotation.querySelector("[data-do=toggleMark] span").textContent = isNowDismissed
    ? "Restore"
    : "Dismiss";
  document.getElementById("spoken").textContent = isNowDismissed ? "Dismissed" : "Restored";
  updateSegmentClasses(annotation);
  storeMark(getMark(annotation), !isNowDismissed);
  scheduleSave();
}

/** Return the retained or dismissed mark with the same kind and offsets as `mark`, if any. */
export function findMark(mark) {
  const annotation = findAnnotation(mark);
  return (
    getRetainedMarks().find((otherMark) => hasSameKey(otherMark, mark)) ??
    (annotation && getMark(annotation))
  );
}

export function saveMark(mark) {
  const annotation = findAnnotation(mark);
  if (annotation) annotation.dataset.mark = JSON.stringify(mark);
  storeMark(mark, true);
  scheduleSave({ redraw: true });
}

/** Replace the essay with the server-rendered `html`, and preserve the current annotation. */
export function renderEssay(html) {
  const currentMark = currentAnnotation && getMark(currentAnnotation);
  const hadFocus = currentAnnotation?.matches(".note-card:focus-within");
  region.innerHTML = html;
  prepareSegments();
  currentAnnotation = currentMark && findAnnotation(currentMark);
  if (currentAnnotation && hadFocus) openAnnotation(currentAnnotation);
}

document.addEventListener("click", (event) => {
  const segment = event.target.closest(".marked");
  if (segment && getSelection().isCollapsed)
    openAnnotation(document.getElementById(`note-${segment.dataset.note}`));
  else if (!event.target.closest(".note-card, dialog")) closeAnnotation();
});
document.addEventListener("focusin", (event) => {
  if (!event.target.closest(".note-card, dialog")) closeAnnotation();
});

prepareSegments();
