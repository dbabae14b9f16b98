"""Convert an annotator's edits into one tag per word, the error head's training targets.

A tag is a name below, or a name, a colon and an argument: `REPLACE:on`, `FORM:VBZ`, or
`INSERT:the`, which is assigned to the word after the insertion point.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

lazy from lemminflect import getAllInflections, getAllLemmas

from scorer.text import NormalizedText, normalize_text, split_words

KEEP = "KEEP"
DELETE = "DELETE"
INSERT = "INSERT"
REPLACE = "REPLACE"
FORM = "FORM"
"""Another inflection of the same word, named by its Penn Treebank tag.

Context plays no part in the name: a word that can be a noun or a verb gets the noun's (NNS, NN).
"""
UPPER = "UPPER"
LOWER = "LOWER"
SPELL = "SPELL"
APOSTROPHE = "APOSTROPHE"
DERIVE = "DERIVE"
"""Another word of the same family, such as "quickly" for "quick"."""
JOIN = "JOIN"
HYPHEN = "HYPHEN"
SPLIT = "SPLIT"
SPACE = "SPACE"
ORDER = "ORDER"
RUN_ON = "RUN_ON"
FRAGMENT = "FRAGMENT"
PHRASE = "PHRASE"
"""An error that no other tag describes."""

MIN_EXAMPLES = 25
"""A tag that is rarer than this in training loses its argument."""

_FORMS = ("NNS", "NN", "VBZ", "VBG", "VBD", "VBN", "VB", "JJR", "JJS", "JJ")

Edit = tuple[int, int, str | None]
"""Start, end and replacement, in the original text. None means an error with no correction."""
CorrectedText = tuple[str, Sequence[Edit]]


def align_edits(text: NormalizedText, edits: Iterable[Edit]) -> Iterator[tuple[range, Edit]]:
    """Yield each of `edits` with the words that it overlaps, or the next word for an insertion."""
    original_spans = [text.get_original_span(*span) for span in text.spans]
    starts, ends = [start for start, _ in original_spans], [end for _, end in original_spans]
    for edit in edits:
        first_index = min(bisect_right(ends, edit[0]), len(ends) - 1)
        yield range(first_index, max(bisect_left(starts, edit[1]), first_index + 1)), edit


def tag_words(text: NormalizedText, edits: Iterable[Edit]) -> list[str]:
    tags = [KEEP] * len(text.words)
    for word_range, (start, end, replacement) in align_edits(text, edits):
        span_start = text.get_original_span(*text.spans[word_range[0]])[0]
        span_end = text.get_original_span(*text.spans[word_range[-1]])[1]
        if replacement is None:
            edit_tags = [PHRASE if start < end else INSERT]
        elif _is_erased_by_normalization(text.original, start, end, replacement):
            continue
        elif end <= span_start or text.words[word_range[0]] == "\n":
            edit_tags = [_build_insertion_tag(_tokenize_fragment(replacement))]
        else:
            corrected_text = (
                text.original[span_start:start] + replacement + text.original[end:span_end]
            )
            edit_tags = _classify_edit(
                [text.words[index] for index in word_range], _tokenize_fragment(corrected_text)
            )
        for offset, index in enumerate(word_range):
            tags[index] = edit_tags[offset % len(edit_tags)]
    return tags


def build_tag_vocabulary(tag_sequences: Iterable[Sequence[str]]) -> list[str]:
    """Return the tags that are frequent enough in `tag_sequences` to learn, with `KEEP` first."""
    counts = Counter(tag for tags in tag_sequences for tag in tags)
    vocabulary = {
        tag if count >= MIN_EXAMPLES else get_base_tag(tag) for tag, count in counts.items()
    }
    return [KEEP, *sorted(vocabulary - {KEEP})]


def get_base_tag(tag: str) -> str:
    """Return `tag` without its argument."""
    return tag.partition(":")[0]


def _is_erased_by_normalization(original: str, start: int, end: int, replacement: str) -> bool:
    """Return whether the edit leaves the normalized text unchanged, as for a doubled space."""
    prefix, suffix = original[max(start - 8, 0) : start], original[end : end + 8]
    unedited_text = normalize_text(prefix + original[start:end] + suffix)
    return unedited_text.clean == normalize_text(prefix + replacement + suffix).clean


def _tokenize_fragment(fragment: str) -> list[str]:
    return split_words(normalize_text(fragment).clean.rstrip("\n"))


def _build_insertion_tag(words: Sequence[str]) -> str:
    return f"{INSERT}:{' '.join(words).lower()}" if words else SPACE


def _classify_edit(source_words: list[str], target_words: list[str]) -> list[str]:
    """Return one tag for each of `source_words`, or a single tag for all of them."""
    lowercase_source, lowercase_target = (
        [word.lower() for word in source_words],
        [word.lower() for word in target_words],
    )
    if not target_words:
        return [DELETE]
    if source_words == target_words:
        return [SPACE]
    if (
        len(target_words) > 1
        and target_words[0] in ".!?"
        and source_words[0] not in ".!?"
        and lowercase_source[-1] == lowercase_target[-1]
    ):
        return [RUN_ON]
    if (
        len(source_words) > 1
        and source_words[0] == "."
        and target_words[0] != "."
        and lowercase_source[-1] == lowercase_target[-1]
    ):
        return [FRAGMENT]
    if lowercase_source != lowercase_target and sorted(lowercase_source) == sorted(
        lowercase_target
    ):
        return [ORDER]
    if len(source_words) == len(target_words):
        return [
            _classify_replacement(*pair) for pair in zip(source_words, target_words, strict=True)
        ]
    if "".join(lowercase_source) == "".join(lowercase_target):
        return [JOIN if len(target_words) < len(source_words) else SPLIT]
    if "".join(lowercase_source) == "".join(lowercase_target).replace("-", ""):
        return [HYPHEN]
    if lowercase_target[-len(source_words) :] == lowercase_source:
        return [_build_insertion_tag(target_words[: -len(source_words)])]
    return [PHRASE]


@lru_cache(maxsize=50_000)
def _classify_replacement(source_word: str, target_word: str) -> str:
    lowercase_source, lowercase_target = source_word.lower(), target_word.lower()
    if source_word == target_word:
        return PHRASE
    if lowercase_source == lowercase_target:
        return UPPER if target_word[0].isupper() and not source_word[0].isupper() else LOWER
    if lowercase_source.replace("'", "") == lowercase_target.replace("'", ""):
        return APOSTROPHE
    lemmas = getAllLemmas(lowercase_source)
    if "AUX" not in lemmas:
        for form in _FORMS:
            part_of_speech = {"N": "NOUN", "V": "VERB", "J": "ADJ"}[form[0]]
            for lemma in lemmas.get(part_of_speech, ()):
                if getAllInflections(lemma, part_of_speech).get(form, ("",))[0] == lowercase_target:
                    return f"{FORM}:{form}"
    if (
        len(lowercase_target) > 3
        and SequenceMatcher(None, lowercase_source, lowercase_target).ratio() >= 0.65
    ):
        is_known = bool(lemmas) or lowercase_source in _FUNCTION_WORDS
        if not is_known:
            return SPELL
        if lowercase_source[:4] == lowercase_target[:4] and lowercase_target not in _FUNCTION_WORDS:
            return DERIVE
    return f"{REPLACE}:{lowercase_target}"


# The inflection tables hold only nouns, verbs, adjectives and adverbs.
_FUNCTION_WORDS = frozenset(
    split_words(
        "a an the this that these those they them their there then than it its he she her his "
        "we us our you your who whom whose which what when where were while with within without "
        "for from to of in into on onto at and but or other others another though through "
        "although everything everyone everybody something someone anything anyone nothing"
    )
)
