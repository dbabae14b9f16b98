"""Find the reference list below an essay's body. Prose under its heading stays in the body."""

from collections.abc import Sequence

import regex

from scorer.english.words import FUNCTION_WORDS
from scorer.parts.patterns import URL, WORD, YEAR, has_clause

_MAX_ENTRY_WORDS = 90
_MAX_TITLE_WORDS = 32
"""The maximum number of sentence-case words in an entry with an author or a date."""
_MAX_INFORMAL_WORDS = 14

_LIST_HEADING = regex.compile(
    r"\W{0,6}(?:\d\d?\W{1,2})?(?:(?:my|selected|annotated|primary|secondary|list of) )?"
    r"(?:works? (?:[cs]ited|consulted)|ref+er+[ea]nces?(?: list| cited)?|refrences?"
    r"|bibliograph(?:y|ie)"
    r"|(?:re)?sources?(?: used| cited| consulted)?|citations?|literature cited|(?:end|foot)notes)"
    r"(?: page)?(?:\W*$|[*_]{0,2}:(?P<entry>.+))",
    regex.IGNORECASE | regex.DOTALL,
)
_NAME = r"\p{Lu}[\p{L}'’-]++"
_LIST_MARKER = r"\W{0,3}(?:\d{1,3}[.)\]] ?)?"
_FORMAL_OPENING = regex.compile(
    rf"{_LIST_MARKER}(?:"
    rf"(?:\p{{Ll}}{{2,3}} ){{0,2}}{_NAME}(?: {_NAME}){{0,2}},"  # MLA, APA, Harvard and Chicago
    rf" (?:\p{{Lu}}\.|{_NAME}(?: {_NAME})?(?: \p{{Lu}})?[.,])"
    rf"|{_NAME} \p{{Lu}}{{1,3}}[.,]"  # Vancouver
    rf"|(?:\p{{Lu}}\. ?){{1,3}}{_NAME}(?:,| and| et al)"  # IEEE
    rf"|(?:[\p{{L}}&.,'’-]++ ){{1,10}}"  # An organization
    rf"\((?:{YEAR}|n\.d\.|no date)[^()]{{0,20}}\)[.,:]"
    r"""|[-—]{2,3}\.|(?<=["“‘])[^"“”]{3,200}[.,?]["”’] \p{Lu})"""  # The same author, or none
)
_PUBLICATION_DETAIL = regex.compile(
    rf"\b{YEAR}\b|\bn\.d\.|\b(?:pp?|vol|eds?)\. ?\d|\b(?:Press|Print|Web|Publishing|Books)\b"
)
_URL_OR_FRAGMENT = regex.compile(
    rf"{URL.pattern}|(?<!\S)(?=\S{{16}})(?:[^\s/-]*+[/-]){{3}}\S*+|\bwww\b", regex.IGNORECASE
)
"""A URL or a fragment of one, because a line break often splits a long URL."""
_QUOTED_TITLE = regex.compile(r"""["“][^"“”]{1,200}["”]|‘[^‘’]{1,200}’""")
_SEGMENT_END = regex.compile(r"[.!?]\s")


def find_reference_indices(paragraphs: Sequence[str]) -> set[int]:
    """Return the indices of the `paragraphs` that are reference entries or their heading."""
    indices: set[int] = set()
    heading_index = None
    for index, paragraph in enumerate(paragraphs[1:], 1):
        if heading := _LIST_HEADING.match(paragraph):
            if not heading["entry"]:
                heading_index = index
            elif _is_entry(heading["entry"].strip()):
                heading_index = index
                indices.add(index)
        elif heading_index is not None and _is_entry(paragraph):
            indices.add(index)
            indices.add(heading_index)
    # Without a heading, only unmistakable entries at the very end count.
    for index in range(len(paragraphs) - 1, 0, -1):
        paragraph = paragraphs[index]
        if index in indices:
            continue
        is_bare_url = URL.search(paragraph) and len(WORD.findall(URL.sub("", paragraph))) <= 1
        if not (is_bare_url or (_is_formal(paragraph) and _is_entry(paragraph, is_listed=False))):
            break
        indices.add(index)
    return indices


def _is_formal(paragraph: str) -> bool:
    has_detail = _PUBLICATION_DETAIL.search(paragraph) or URL.search(paragraph)
    return bool(_FORMAL_OPENING.match(paragraph) and has_detail)


def _is_entry(paragraph: str, is_listed: bool = True) -> bool:
    """Return whether `paragraph` has no more running text than a source's title.

    `is_listed` says whether it is under a reference list's heading.
    """
    if len(paragraph.split()) > _MAX_ENTRY_WORDS:
        return False
    is_formal = _is_formal(paragraph)
    text, url_count = _URL_OR_FRAGMENT.subn(". ", paragraph)
    has_detail = url_count or _PUBLICATION_DETAIL.search(text)
    if has_detail:
        text = _QUOTED_TITLE.sub(". ", text, count=1)
    prose = [segment for segment in _SEGMENT_END.split(text) if _is_sentence_case(segment)]
    prose_word_count = sum(len(segment.split()) for segment in prose)
    clause_count = sum(map(has_clause, prose))
    if is_formal:
        return prose_word_count <= _MAX_TITLE_WORDS and clause_count <= (2 if is_listed else 0)
    if prose_word_count > _MAX_INFORMAL_WORDS:
        return False
    if has_detail:
        return bool(url_count) or not clause_count
    is_sentence = bool(prose) and text.endswith((".", "!", "?"))
    return len(text.split()) <= _MAX_INFORMAL_WORDS and not (is_sentence or has_clause(text))


def _is_sentence_case(segment: str) -> bool:
    """Return whether `segment` reads as running text and not as names, a title or numbers."""
    words = WORD.findall(segment)
    lowercase_count = sum(word.islower() and word not in FUNCTION_WORDS for word in words)
    function_word_count = sum(word.lower() in FUNCTION_WORDS for word in words)
    is_long_capitalized = len(words) > 24 and function_word_count > 0.3 * len(words)
    return is_long_capitalized or (len(words) >= 4 and lowercase_count >= 0.25 * len(words))
