// Lists the teacher's saved comments under a text area, filtered by the current line.

import { form, postForm } from "./autosave.js";

const MAX_SUGGESTIONS = 4;
const savedComments = JSON.parse(document.getElementById("banked").textContent);
const pickers = [...document.querySelectorAll("[data-bank]")];

const getTextarea = (picker) => document.getElementById(picker.dataset.bank);

function findMatches(line) {
  const words = line.toLowerCase().split(/\s+/).filter(Boolean);
  return savedComments.filter((text) => words.every((word) => text.toLowerCase().includes(word)));
}

function renderSuggestions(picker) {
  const textarea = getTextarea(picker);
  const line = textarea.value.split("\n").at(-1);
  const matchingComments = findMatches(line).filter((text) => !textarea.value.includes(text));
  const unusedComments = savedComments.filter((text) => !textarea.value.includes(text));
  // A line with matches is a search query, and is replaced. Any other line is retained.
  const prefix = matchingComments.length
    ? textarea.value.slice(0, textarea.value.length - line.length)
    : `${textarea.value}\n`;
  const listItems = (matchingComments.length ? matchingComments : unusedComments)
    .slice(0, MAX_SUGGESTIONS)
    .map((text) => {
      const button = Object.assign(document.createElement("button"), {
        type: "button",
        title: text,
      });
      button.textContent = text;
      button.addEventListener("click", () => {
        textarea.value = prefix + text;
        textarea.focus();
        textarea.dispatchEvent(new Event("input", { bubbles: true }));
      });
      const listItem = document.createElement("li");
      listItem.append(button);
      return listItem;
    });
  picker.querySelector("ul").replaceChildren(...listItems);
  picker.querySelector("[role=status]").textContent = "";
}

/** Focus the comment field, where typing filters the saved comments.
 * `startsNewLine` starts a new search. */
export function focusPicker({ startsNewLine }) {
  const textarea = getTextarea(pickers[0]);
  if (startsNewLine && /[^\n]$/.test(textarea.value)) textarea.value += "\n";
  textarea.focus();
  textarea.selectionStart = textarea.value.length;
  renderSuggestions(pickers[0]);
}

/** Save the text area's selection, or else its whole value, as a saved comment. */
export async function saveComment(picker) {
  const textarea = getTextarea(picker);
  const text = (
    textarea.value.slice(textarea.selectionStart, textarea.selectionEnd) || textarea.value
  ).trim();
  let problem = "Write a comment first.";
  if (text) {
    const body = new URLSearchParams({ text });
    ({ problem } = await postForm(form.dataset.keep, body).catch((error) => ({
      problem: error.message,
    })));
  }
  if (!problem && !savedComments.includes(text)) savedComments.unshift(text);
  pickers.forEach(renderSuggestions);
  picker.querySelector("[role=status]").textContent = problem || "Added";
}

for (const picker of pickers) {
  getTextarea(picker).addEventListener("input", () => renderSuggestions(picker));
  renderSuggestions(picker);
}
