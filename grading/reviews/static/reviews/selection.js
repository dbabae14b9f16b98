// Reads the selection in the essay, and moves it by keyboard.
// Offsets are UTF-16 code units internally. Exported functions use the server's code points.

const getEssay = () => document.getElementById("essay");
const countCodePoints = (offset) => [...getEssay().textContent.slice(0, offset)].length;

export const getQuote = ({ start, end }) => [...getEssay().textContent].slice(start, end).join("");
export const isSelecting = () => document.activeElement === getEssay();

function getTextOffset(node, offset) {
  const prefixRange = new Range();
  prefixRange.selectNodeContents(getEssay());
  if (prefixRange.comparePoint(node, offset) < 0) return 0;
  if (prefixRange.comparePoint(node, offset) === 0) prefixRange.setEnd(node, offset);
  return prefixRange.toString().length;
}

function getBoundaryPoint(offset) {
  const walker = document.createTreeWalker(getEssay(), NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && offset > walker.currentNode.length)
    offset -= walker.currentNode.length;
  return [walker.currentNode, offset];
}

function createRange(start, end) {
  const range = new Range();
  range.setStart(...getBoundaryPoint(start));
  range.setEnd(...getBoundaryPoint(end));
  return range;
}

function trimSpan(start, end) {
  const text = getEssay().textContent.slice(start, end);
  const leadingLength = text.length - text.trimStart().length;
  return { start: start + leadingLength, end: start + leadingLength + text.trim().length };
}

function getSelectionOffsets() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const { startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
  const span = trimSpan(
    getTextOffset(startContainer, startOffset),
    getTextOffset(endContainer, endOffset),
  );
  return span.end > span.start ? span : null;
}

/** Return the selection as `start` and `end` in code points, or null. */
export function getSelectedSpan() {
  const span = getSelectionOffsets();
  return span && { start: countCodePoints(span.start), end: countCodePoints(span.end) };
}

function segmentText(granularity) {
  return [...new Intl.Segmenter("en", { granularity }).segment(getEssay().textContent)]
    .filter(({ segment, isWordLike }) => isWordLike ?? segment.trim())
    .map(({ index, segment }) => trimSpan(index, index + segment.length));
}

function selectSpan({ start, end }) {
  const range = createRange(start, end);
  getSelection().removeAllRanges();
  getSelection().addRange(range);
  const { top, bottom } = range.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight - 100) scrollBy(0, bottom - innerHeight / 2);
  document.getElementById("spoken").textContent = range.toString();
}

/** Select the sentence that holds `element`, or else the first one in view. */
export function startSelecting(element) {
  const sentences = segmentText("sentence");
  const elementOffset = element && getTextOffset(element, 0);
  const isTarget = ({ start, end }) =>
    element ? end > elementOffset : createRange(start, end).getBoundingClientRect().top >= 0;
  getEssay().tabIndex = -1;
  getEssay().focus({ preventScroll: true });
  selectSpan(sentences.find(isTarget) ?? sentences.at(-1));
}

/** Move by a word or a sentence. With `shouldExtend`, only the selection's end moves. */
export function moveSelection(granularity, isForward, shouldExtend) {
  const { start, end } = getSelectionOffsets() ?? { start: 0, end: 0 };
  const spans = segmentText(granularity);
  if (shouldExtend) {
    const target = isForward
      ? spans.find((span) => span.end > end)
      : spans.findLast((span) => span.end < end && span.end > start);
    if (target) selectSpan({ start, end: target.end });
    return;
  }
  const target = isForward
    ? spans.find((span) => span.start > start || (span.start === start && span.end < end))
    : spans.findLast((span) => span.start < start);
  if (target) selectSpan(target);
}
