// Shared event handlers, enabled by data attributes.

document.addEventListener("click", async ({ target }) => {
  if (target.closest("[data-print]")) window.print();

  const copyButton = target.closest("[data-copy]");
  if (!copyButton) return;
  const text = copyButton.previousElementSibling;
  getSelection().selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent);
    copyButton.textContent = "Copied";
  } catch {
    // A frame, or a page without HTTPS, may be denied the clipboard.
    copyButton.textContent = "Selected";
  }
});

// A browser cannot focus an invalid field in a closed <details>, and would silently not submit.
document.addEventListener(
  "invalid",
  ({ target }) => target.closest("details")?.setAttribute("open", ""),
  true,
);

// A menu closes on Escape or an outside click, and opens toward the side with enough space.
const closeMenus = (excludedMenu) =>
  document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = menu === excludedMenu));
document.addEventListener("click", ({ target }) => closeMenus(target.closest(".menu")));
document.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape") return;
  target.closest(".menu[open]")?.querySelector("summary").focus();
  closeMenus();
});
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (!target.matches(".menu[open]")) return;
    const list = target.lastElementChild;
    list.classList.toggle("leftward", target.getBoundingClientRect().right < list.offsetWidth);
  },
  true,
);
