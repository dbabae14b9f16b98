// Sets scores by keyboard, and toggles between custom and generated comments.

import { scheduleSave, form } from "./autosave.js";

const TYPING_TIMEOUT_MS = 1200;
const traits = [...form.querySelectorAll(".scoring")];

let currentTrait = traits[0];
let keyBuffer = { text: "", timestamp: 0 };

const getLevels = (trait) => [...trait.querySelectorAll("[data-descriptor]")];
const getSelectedLevel = (trait) => trait.querySelector("[data-descriptor]:checked");

export function focusScore(trait = currentTrait) {
  (trait.querySelector("select") ?? getSelectedLevel(trait) ?? getLevels(trait)[0]).focus();
}

export function stepTrait(step) {
  focusScore(traits[traits.indexOf(currentTrait) + step]);
}

function selectLevel(level) {
  if (!level) return;
  level.checked = level.selected = true;
  focusScore();
  level.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Move the score by `step` levels. Unlike a radio group's arrow keys, this does not wrap. */
export function stepScore(step) {
  const levels = getLevels(currentTrait);
  selectLevel(levels[levels.indexOf(getSelectedLevel(currentTrait)) + step]);
}

/** Append `key` to the buffer: "3" "." selects 3.5, "1" "0" selects 10. A mismatch resets it. */
export function typeScore(key) {
  const levels = getLevels(currentTrait);
  const findLevel = (text) =>
    levels.find(({ value }) => /\d$/.test(text) && Number(value) === Number(text)) ??
    levels.find(({ value }) => value.startsWith(text));
  const extendedText =
    Date.now() - keyBuffer.timestamp < TYPING_TIMEOUT_MS ? keyBuffer.text + key : key;
  const isDecimal = /^\d+\.\d*$/.test(extendedText);
  keyBuffer = {
    text: isDecimal || findLevel(extendedText) ? extendedText : key,
    timestamp: Date.now(),
  };
  // Decimals that fit no score, as in 4.3, leave the whole number.
  selectLevel(findLevel(keyBuffer.text) ?? findLevel(keyBuffer.text.split(".")[0] || key));
}

export function setCustomText(container, isCustom) {
  const textarea = container.querySelector("textarea");
  if (!isCustom && textarea.name) container.dataset.dropped = textarea.value;
  container.classList.toggle("own", isCustom);
  textarea.disabled = !isCustom;
  if (isCustom) textarea.value = container.querySelector("[data-automatic]").textContent;
  (isCustom ? textarea : container.querySelector("[data-do=editCustomText]")).focus();
  // The field is posted only after an edit. Until then it is regenerated with the score.
  if (isCustom) textarea.removeAttribute("name");
  else scheduleSave();
}

export function restoreCustomText(container) {
  const textarea = container.querySelector("textarea");
  setCustomText(container, true);
  textarea.value = container.dataset.dropped;
  textarea.dispatchEvent(new Event("input", { bubbles: true }));
}

export function showAutomaticTexts(texts) {
  for (const container of form.querySelectorAll("[data-wording]")) {
    const [text, textarea] = [
      texts[container.dataset.wording],
      container.querySelector("textarea"),
    ];
    container.querySelector("[data-automatic]").textContent = text;
    if (!textarea.name && textarea.value !== text) textarea.value = text;
  }
}

form.addEventListener("focusin", (event) => {
  const trait = event.target.closest(".scoring");
  if (trait && trait !== currentTrait)
    [currentTrait, keyBuffer] = [trait, { text: "", timestamp: 0 }];
});

// Choosing the score that is already chosen fires no input event, but it confirms that score.
form.addEventListener(
  "click",
  ({ target }) => target.matches("[data-descriptor]") && scheduleSave(),
);

form.addEventListener("input", (event) => {
  const trait = event.target.closest(".scoring");
  if (trait)
    trait.querySelector("[data-reached]").textContent =
      getSelectedLevel(trait)?.dataset.descriptor ?? "";
  const container = event.target.closest("[data-wording]");
  if (container) event.target.name = container.dataset.wording;
  scheduleSave();
});
