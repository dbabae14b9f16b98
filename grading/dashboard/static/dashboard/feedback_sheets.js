// Annotation ids repeat on every sheet, so disable their links, which would all target the first.
for (const link of document.querySelectorAll(".sheet a")) {
  for (const name of ["href", "tabindex", "aria-label"]) link.removeAttribute(name);
}
