// For pages under /in/TOKEN/: sends keepalives on input, and strips the token before printing.

const KEEPALIVE_INTERVAL_MS = 5 * 60 * 1000;
const [prefix] = location.pathname.match(/^\/in\/[^/]+/);
let lastRequestAt = Date.now();

document.addEventListener("input", () => {
  if (Date.now() - lastRequestAt < KEEPALIVE_INTERVAL_MS) return;
  lastRequestAt = Date.now();
  fetch(`${prefix}/account/`, { method: "HEAD" }).catch(() => (lastRequestAt = 0));
});

// A browser prints the URL in the footer, and keeps links in a PDF.
addEventListener("beforeprint", () => {
  if (!location.pathname.startsWith(prefix)) return;
  const url = location.href;
  const links = [...document.querySelectorAll(`a[href^="${prefix}"]`)];
  history.replaceState(history.state, "", url.replace(prefix, ""));
  for (const link of links) link.setAttribute("href", link.getAttribute("href").slice(prefix.length));
  const restoreUrls = () => {
    history.replaceState(history.state, "", url);
    for (const link of links) link.setAttribute("href", prefix + link.getAttribute("href"));
  };
  addEventListener("afterprint", restoreUrls, { once: true });
});
