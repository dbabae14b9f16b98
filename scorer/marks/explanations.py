"""Classify a one-word edit into a mark kind, and explain the rule to the student."""

from collections.abc import Sequence
from functools import lru_cache

lazy from lemminflect import getAllInflections, getAllLemmas

from scorer.english.dictionary import get_zipf_frequency
from scorer.english.words import (
    ADVERBS,
    ARTICLES,
    AUXILIARIES,
    DETERMINERS,
    MODALS,
    PREPOSITIONS,
    SUBJECTS,
    parse_word_set,
)

Explanation = tuple[str, str]
"""A mark kind and its message."""

_PUNCTUATION_NAMES = {
    ",": "a comma",
    ".": "a full stop (period)",
    "?": "a question mark",
    ":": "a colon",
    ";": "a semicolon",
    "-": "a hyphen",
    '"': "a quotation mark",
    "'": "an apostrophe",
    "'s": "an apostrophe and s",
}
_VERB_AGREEMENT_SETS = [
    parse_word_set(forms)
    for forms in (
        "am is are",
        "was were",
        "has have",
        "do does",
        "don't doesn't",
        "wasn't weren't",
    )
]
_NUMBER_AGREEMENT_SETS = [
    parse_word_set(forms)
    for forms in ("this these", "that those", "it they them", "its their", "much many")
]
_CONFUSION_SETS = [
    parse_word_set(forms)
    for forms in (
        "there their they're",
        "to too two",
        "then than",
        "your you're",
        "were where",
        "know now no",
        "whether weather",
        "think thing",
        "though thought through",
        "from form",
        "whole hole",
    )
]
_BASE_FORM_PREDECESSORS = MODALS | parse_word_set("to do does did don't doesn't didn't let's")
_VERB_PREDECESSORS = SUBJECTS | parse_word_set("who which everyone everybody someone nobody people")
_PARTS_OF_SPEECH = {"N": "NOUN", "V": "VERB", "J": "ADJ"}
_FORM_MESSAGES = {
    "VBD": "This happened in the past, so use the past tense.",
    "VBG": "Use the -ing form of the verb here.",
    "VBN": "Use the past participle here, as in: has eaten, is made.",
    "JJR": "You are comparing two things, so use the comparative form.",
    "JJS": "You mean the most of all, so use the superlative form.",
    "JJ": "Use the simple form of the adjective here.",
}
_AGREEMENT_MESSAGE = "The verb must match its subject."


def is_punctuation(word: str) -> bool:
    return not word[0].isalnum()


def explain_insertion(inserted_word: str, next_word: str) -> Explanation:
    if is_punctuation(inserted_word):
        return "punctuation", f"Add {_PUNCTUATION_NAMES.get(inserted_word, inserted_word)} here."
    if inserted_word in ARTICLES:
        reason = (
            "your reader knows which one"
            if inserted_word == "the"
            else "you mean one, but not a special one"
        )
        return "article", f"Add “{inserted_word}” here, because {reason}."
    if inserted_word == "to" and _get_lemmas(next_word, "VERB") == (next_word,):
        return "verb_form", "Add “to” before this verb."
    kind = "preposition" if inserted_word in PREPOSITIONS else "missing_word"
    return kind, f"A word is missing here. Add “{inserted_word}”."


def explain_deletion(deleted_word: str) -> Explanation:
    if is_punctuation(deleted_word):
        return (
            "punctuation",
            f"You don't need {_PUNCTUATION_NAMES.get(deleted_word, 'this sign')} here.",
        )
    if deleted_word in ARTICLES:
        return "article", "You don't need an article here."
    if deleted_word in PREPOSITIONS:
        return "preposition", "You don't need a preposition here."
    return "extra_word", "The sentence works without this. Take it out."


def explain_replacement(original_word: str, replacement: str) -> Explanation:
    pair = {original_word, replacement}
    if is_punctuation(original_word) and is_punctuation(replacement):
        return "punctuation", f"Use {_PUNCTUATION_NAMES.get(replacement, replacement)} here."
    if pair == {"a", "an"}:
        return "article", "Use “an” before a vowel sound, and “a” before other sounds."
    if any(pair <= forms for forms in _VERB_AGREEMENT_SETS):
        return "agreement", f"{_AGREEMENT_MESSAGE} Use “{replacement}” here."
    if any(pair <= forms for forms in _NUMBER_AGREEMENT_SETS):
        return "agreement", f"This word must match the noun that it points to. Use “{replacement}”."
    if any(pair <= forms for forms in _CONFUSION_SETS):
        return (
            "spelling",
            f"“{original_word}” and “{replacement}” are easy to mix up. "
            f"Here you need “{replacement}”.",
        )
    if pair <= DETERMINERS and pair & ARTICLES:
        return "article", f"Use “{replacement}” before this noun."
    if pair <= PREPOSITIONS:
        return "preposition", f"The usual preposition here is “{replacement}”."
    if pair <= AUXILIARIES:
        return "verb_form", f"Check the form and the tense. Use “{replacement}” here."
    return "word_choice", f"“{replacement.capitalize()}” fits better here."


def infer_error_kind(word: str) -> str:
    """Return the most likely mark kind for `word`, when its replacement is unknown."""
    classes = {"article": ARTICLES, "preposition": PREPOSITIONS, "verb_form": AUXILIARIES}
    fallback = "punctuation" if is_punctuation(word) else "word_choice"
    return next((kind for kind, words in classes.items() if word in words), fallback)


def explain_inflection(
    original_word: str, form: str, preceding_words: Sequence[str]
) -> Explanation:
    """Return the mark kind and message for inflecting `original_word` to `form`.

    `preceding_words` are the lowercase words before it.
    """
    if form in _FORM_MESSAGES:
        return "verb_form" if form[0] == "V" else "word_form", _FORM_MESSAGES[form]
    previous_word = next((word for word in reversed(preceding_words) if word not in ADVERBS), "")
    # The tags label "walks" a plural even as a verb, so the preceding words disambiguate.
    is_verb = form[0] == "V" or (
        bool(_get_lemmas(original_word, "VERB"))
        and previous_word in _VERB_PREDECESSORS | _BASE_FORM_PREDECESSORS
    )
    if is_verb and previous_word in _BASE_FORM_PREDECESSORS and form in ("VB", "NN"):
        return (
            "verb_form",
            f"After “{previous_word}”, use the base form of the verb, with no ending.",
        )
    if is_verb and (
        original_word.endswith("s") or original_word in _get_lemmas(original_word, "VERB")
    ):
        rule = "Add -s for he, she, it or one thing." if form in ("VBZ", "NNS") else ""
        return "agreement", f"{_AGREEMENT_MESSAGE} {rule or 'With this subject, it has no -s.'}"
    if is_verb:
        return "verb_form", "Use the simple form of the verb here."
    if previous_word not in DETERMINERS | PREPOSITIONS and _is_often_verb(original_word):
        change = "needs" if form == "NNS" else "doesn't need"
        return "agreement", f"To match the words around it, this word {change} the -s ending."
    if form == "NNS":
        return "noun_number", "You mean more than one, so use the plural."
    return "noun_number", "Use the singular: you mean one, or something that can't be counted."


@lru_cache(maxsize=20_000)
def get_inflections(word: str, form: str) -> tuple[str, ...]:
    """Return the valid spellings of the inflection `form` of `word`, the most common first."""
    part_of_speech = _PARTS_OF_SPEECH[form[0]]
    tables = (
        getAllInflections(lemma, part_of_speech) for lemma in _get_lemmas(word, part_of_speech)
    )
    # A regular verb's participle is listed only as its past tense.
    spelling_lists = (
        table.get(form) or table.get(form.replace("VBN", "VBD"), ()) for table in tables
    )
    return tuple(spelling for spellings in spelling_lists for spelling in spellings)


@lru_cache(maxsize=20_000)
def _get_lemmas(word: str, part_of_speech: str) -> tuple[str, ...]:
    return tuple(getAllLemmas(word).get(part_of_speech, ()))


def _is_often_verb(word: str) -> bool:
    return any(
        get_zipf_frequency(form) > get_zipf_frequency(word) - 1
        for form in get_inflections(word, "VBG")[:1]
    )
