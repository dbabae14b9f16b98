// Shows a mark's annotation beside it. Without this script, a mark links to the annotation list.

const card = Object.assign(document.createElement("div"), {
  className: "note-card",
  popover: "auto",
});
const MARGIN_PX = 8;

function showAnnotation(mark) {
  const annotation = document.getElementById(`note-${mark.dataset.note}`).cloneNode(true);
  annotation.querySelector(".place").remove();
  card.replaceChildren(...annotation.childNodes);
  card.dataset.kind = mark.dataset.kind;
  card.showPopover();
  const markRect = [...mark.getClientRects()].at(-1);
  const maxLeft = document.documentElement.clientWidth - card.offsetWidth - MARGIN_PX;
  const fitsBelow = markRect.bottom + MARGIN_PX + card.offsetHeight < innerHeight;
  const top = fitsBelow
    ? markRect.bottom + MARGIN_PX
    : Math.max(MARGIN_PX, markRect.top - MARGIN_PX - card.offsetHeight);
  card.style.left = `${scrollX + Math.max(MARGIN_PX, Math.min(markRect.left, maxLeft))}px`;
  card.style.top = `${scrollY + top}px`;
  document.getElementById("announce").textContent = card.textContent;
}

if (card.showPopover) {
  document.body.append(card);
  document.addEventListener("click", (event) => {
    const mark = event.target.closest("a.marked");
    if (mark) {
      event.preventDefault();
      showAnnotation(mark);
    }
  });
  document.addEventListener("focusin", () => card.hidePopover());
}
