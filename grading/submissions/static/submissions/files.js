// Validates the total size of the selected files before upload. The server checks again.

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.mostBytes) return;
  const maxBytes = Number(target.dataset.mostBytes);
  const totalBytes = [...target.files].reduce((sum, file) => sum + file.size, 0);
  const message =
    `That is over the limit of ${maxBytes / 2 ** 20} MB. ` +
    "Remove its pictures, or split it.";
  target.setCustomValidity(totalBytes > maxBytes ? message : "");
  target.reportValidity();
});
