"""The mark kinds, with their student-facing labels and messages."""

from typing import NamedTuple


class ErrorCategory(NamedTuple):
    label: str
    message: str
    """The default message, for a mark without a specific explanation."""
    recommendation: str
    """The recommendation for avoiding this kind of error."""


ERROR_CATEGORIES = {
    "spelling": ErrorCategory(
        "Spelling",
        "Check the spelling of this word.",
        "Keep a list of the words that you misspell, and practise them.",
    ),
    "agreement": ErrorCategory(
        "Agreement",
        "Check that this word matches: is it about one, or more than one?",
        "Find the subject of each verb, and ask: is it one, or more than one?",
    ),
    "verb_form": ErrorCategory(
        "Verb form",
        "Check the form and the tense of this verb.",
        "For each verb, ask when the action happens, and look at the word before it.",
    ),
    "noun_number": ErrorCategory(
        "Singular or plural",
        "Check whether this noun should be singular or plural.",
        "For each noun, ask: do I mean one, or more than one?",
    ),
    "article": ErrorCategory(
        "Article",
        "Check the article here: a, an, the, or none.",
        "Before each noun, ask: does my reader know which one I mean?",
    ),
    "preposition": ErrorCategory(
        "Preposition",
        "Check the preposition here.",
        "Learn each preposition together with the word that it follows.",
    ),
    "punctuation": ErrorCategory(
        "Punctuation",
        "Check the punctuation here.",
        "Read your essay aloud, and check the punctuation wherever you pause.",
    ),
    "capitals": ErrorCategory(
        "Capitals",
        "Check the capital letters here.",
        "Use capitals only for names, the word I and the start of a sentence.",
    ),
    "word_choice": ErrorCategory(
        "Word choice",
        "This may not be the right word here. Try another way to say it.",
        "When you are not sure of a word, read its examples in a dictionary.",
    ),
    "word_form": ErrorCategory(
        "Word form",
        "Use another word from the same family here.",
        "Ask what the sentence needs: a noun, a verb, an adjective or an adverb.",
    ),
    "word_order": ErrorCategory(
        "Word order",
        "Check the order of these words.",
        "Put the subject first, then the verb, then the rest.",
    ),
    "missing_word": ErrorCategory(
        "Missing word",
        "A word seems to be missing here.",
        "Check that each part of a sentence has a subject and a verb.",
    ),
    "extra_word": ErrorCategory(
        "Extra word",
        "You don't need this here.",
        "Read each sentence slowly, and take out words that have no job.",
    ),
    "run_on": ErrorCategory(
        "Run-on sentence",
        "Two sentences run together here. End the first one, then start a new one.",
        "When one complete idea ends, end the sentence.",
    ),
    "fragment": ErrorCategory(
        "Incomplete sentence",
        "This is not a full sentence by itself. Join it to the one before.",
        "Check that each sentence makes sense when you read it alone.",
    ),
}

KINDS = {name: kind.label for name, kind in ERROR_CATEGORIES.items()}
