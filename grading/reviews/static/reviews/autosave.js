// Autosaves the review form after each change, one request at a time, and retries on failure.

const DEBOUNCE_MS = 600;
const RETRY_MS = 4000;
// Following a redirect to the sign-in page would start a session,
// and could invalidate one in another tab.
const redirect = "manual";

export const form = document.getElementById("review");
const status = document.getElementById("saved");
const errorContainer = document.getElementById("problem");

let hasUnsavedChanges = "unsaved" in form.dataset;
let needsRedraw = false;
let pendingRequest = null;
let timer;

const hasConflict = () => Boolean(errorContainer.querySelector("[data-conflict]"));
export const isSaved = () => !hasUnsavedChanges && !pendingRequest;

function showStatus(text, isError = false) {
  status.textContent = text;
  status.classList.toggle("failing", isError);
}

/** Schedule a save. With `redraw`, also re-render the essay, as a new or edited mark requires. */
export function scheduleSave({ redraw = false } = {}) {
  hasUnsavedChanges = true;
  needsRedraw ||= redraw;
  clearTimeout(timer);
  if (hasConflict()) return;
  if (!status.matches(".failing")) showStatus("Saving…");
  timer = setTimeout(saveReview, redraw ? 0 : DEBOUNCE_MS);
}

/** Save pending changes, and resolve to whether all of them are stored. */
export async function saveReview() {
  clearTimeout(timer);
  while (!hasConflict() && !isSaved()) {
    pendingRequest ??= sendForm().finally(() => (pendingRequest = null));
    if (!(await pendingRequest)) return false;
  }
  return isSaved();
}

/** Cancel the pending save and the unload warning before an intentional navigation. */
export function cancelAutosave() {
  clearTimeout(timer);
  hasUnsavedChanges = false;
}

/** POST `body` to the same-origin `url`. Throws an error with a user-facing message on failure. */
export async function postForm(url, body) {
  const sendRequest = () => {
    body.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
    return fetch(url, { method: "POST", body, redirect, headers: { Accept: "application/json" } });
  };
  let response;
  try {
    response = await sendRequest();
    if (response.status === 403 && (await renewToken())) response = await sendRequest();
    if (response.ok) return await response.json();
  } catch {
    throw new Error("Not saved: there is no connection.");
  }
  const isSignedOut = response.type === "opaqueredirect" || response.status === 403;
  const signInInstruction = location.pathname.startsWith("/in/")
    ? "open Traitmark from your course"
    : "sign in";
  throw new Error(
    isSignedOut
      ? `Not saved: ${signInInstruction} again in another tab.`
      : "Not saved: the server refused.",
  );
}

// Signing in again gives the session a new token.
async function renewToken() {
  const response = await fetch(form.action, { redirect });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const token = page.querySelector("#review [name=csrfmiddlewaretoken]")?.value;
  if (!token) return false;
  for (const input of document.getElementsByName("csrfmiddlewaretoken")) input.value = token;
  return true;
}

async function sendForm() {
  const body = new URLSearchParams(new FormData(form));
  if (needsRedraw) body.set("redraw", "");
  hasUnsavedChanges = false;
  let payload;
  try {
    payload = await postForm(form.dataset.save, body);
  } catch (error) {
    hasUnsavedChanges = true;
    showStatus(`${error.message} Keep this page open, and it will try again.`, true);
    timer = setTimeout(saveReview, RETRY_MS);
    return false;
  }
  errorContainer.innerHTML = payload.problem ?? "";
  if (payload.problem) {
    hasUnsavedChanges = true;
    showStatus("Not saved: see the note at the top.", true);
    errorContainer.scrollIntoView({ block: "nearest" });
    return false;
  }
  form.elements.revision.value = payload.revision;
  if (!hasUnsavedChanges) {
    needsRedraw = false;
    form.dispatchEvent(new CustomEvent("saved", { detail: payload }));
    showStatus("Saved");
  }
  return true;
}

addEventListener("beforeunload", (event) => {
  if (!isSaved()) event.preventDefault();
});
addEventListener("online", saveReview);
document.addEventListener("visibilitychange", saveReview);
