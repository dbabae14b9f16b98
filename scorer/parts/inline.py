"""Find the quotations, citations, URLs and dialogue inside an essay's normalized body."""

from collections.abc import Iterator, Sequence

import regex

from scorer.parts.patterns import URL, YEAR
from scorer.results import PartKind
from scorer.text import Span

_CONTEXT_LENGTH = 60

_AUTHOR = r"""(?:\p{Lu}[\p{L}'.&-]*+|"[^"\n]{1,80}"|and|&|et al\.?|of|the|van|von|de|qtd\. in)"""
_PAGES = (
    r"(?:(?:pp?|pg|paras?|par|ch|ll?|lines?|page|paragraph|act|scene|chapter)\b\.? ?)?\d[\d.:,–-]*+"
)
_SOURCE = (
    rf"(?:see |cf\. |e\.g\.,? |as cited in )?(?:{_AUTHOR},? ){{0,8}}"
    rf"(?:(?:{YEAR}|n\.d\.|(?i:{_PAGES})|[IVX]++\.[ivx]++\.[\d–-]++)[,:]? ?){{1,4}}"
)
_CITATION = regex.compile(
    rf"\((?=[^()\n]{{1,200}}\))(?:{_SOURCE}(?:; ?{_SOURCE}){{0,8}}|(?i:ibid)\.?[^()\n]{{0,20}})\)"
    rf"""|(?<=["'] ?)\((?:{_AUTHOR} ?){{1,4}}\)|\[\d[\d, –-]{{0,20}}\]|\bet al\b\.?,?"""
)
_QUOTATION_PATTERN = regex.compile(
    r"""(?<![\p{L}\d])"(?=\S)[^"\n]{1,900}+(?<=\S|[,.!?] )"(?![\p{L}\d])"""
    r"""|(?<=\p{L}|^|\s)" ?[^"\n]{1,400}+"(?![\p{L}\d])"""
    r"""|(?<=^|[\s(])'(?=[\p{L}\[.])(?:[^'\n]|(?<=\p{L})'(?=\p{L})){1,600}+(?<=\S)'(?![\p{L}\d])"""
)
_BLOCK_QUOTATION = regex.compile(r"(?<=[:,]\n)(?:[^\n]{1,90}\n){0,20}?[^\n]{1,1500}\)\.?(?=\n)")

_PAST_SPEECH = (
    r"(?:said|asked|replied|answered|told(?: \w+)?|shouted|yelled|screamed|whispered|muttered"
    r"|cried|called|exclaimed|laughed|sighed|snapped|begged|mumbled|thought|added)"
)
_SPEECH = rf"(?:{_PAST_SPEECH}|says?|asks?|repl(?:y|ies)|tells?(?: \w+)?|shouts?|whispers?|yells?)"
_SPEECH_TAG_PREFIX = regex.compile(rf"(?r)\b{_SPEECH}(?: to \w+| \w+ly)? ?[,:]? ?")
_SPEECH_TAG_SUFFIX = regex.compile(rf",? ?(?:[\p{{L}}.]+ ){{0,3}}{_SPEECH}\b")
_PERSONAL_SPEAKER = rf"\b(?:I|[Ww]e|[Mm]y(?: \w+){{1,2}}|[Mm][ou]m|[Dd]ad) {_PAST_SPEECH}"
_PERSONAL_SPEAKER_PREFIX = regex.compile(
    rf"(?r)(?:{_PERSONAL_SPEAKER}|\btold me)(?: to \w+)? ?[,:]? ?"
)
_PERSONAL_SPEAKER_SUFFIX = regex.compile(rf",? ?{_PERSONAL_SPEAKER}\b")
_SENTENCE_START = regex.compile(r"""(?r)(?:^|\n|[.!?]["']? )""")
_EDITORIAL_MARK_PATTERN = regex.compile(r"\[[^\]]{1,40}\]| / ")
_ANALYSIS_PATTERN = regex.compile(
    r"\b(?:according to|once said|(?:the|this) (?:author|article|text|passage|novel|play|poem|poet"
    r"|quot\w+|audience|reader|narrator)|this (?:shows|suggests|means|reveals)|in conclusion"
    r"|states|argues|writes|wrote|symboli[sz]es|historians?|for (?:example|instance))\b",
    regex.IGNORECASE,
)
_NARRATIVE_PROMPT = regex.compile(
    r"\b(?:write|tell|continue|finish) (?:an?|the|this|your) (?:\w+ ){0,2}"
    r"(?:story|narrative|scene)",
    regex.IGNORECASE,
)
_PAST_TENSE = regex.compile(r"\b(?:was|were|had|did|went|said|came|saw|\w{3,20}ed)\b")
_PRESENT_TENSE = regex.compile(r"\b(?:is|are|has|does|should|can|will|says)\b")


def find_inline_spans(text: str, prompt: str) -> tuple[list[tuple[Span, PartKind]], list[Span]]:
    """Return the non-overlapping cited spans of `text` with their kinds, and its dialogue."""
    citations = [match.span() for match in _CITATION.finditer(text)]
    cited_spans: list[tuple[Span, PartKind]] = [(span, "citation") for span in citations]
    for match in URL.finditer(text):
        cited_spans.append(
            ((match.start(), match.start() + len(match[0].rstrip(".,;:!?)'"))), "url")
        )
    cited_spans += [(span, "quotation") for span in _find_block_quotations(text, citations)]

    quoted_spans = [match.span() for match in _QUOTATION_PATTERN.finditer(text)]
    citation_starts = {start for start, _ in citations}
    is_narrative = bool(quoted_spans) and _is_narrative(text, prompt, quoted_spans, len(citations))
    dialogue_spans = []
    for start, end in quoted_spans:
        has_source = not citation_starts.isdisjoint(
            (end, end + 1)
        ) or _EDITORIAL_MARK_PATTERN.search(text, start, end)
        is_personal = _PERSONAL_SPEAKER_SUFFIX.match(text, end) or _has_match_before(
            _PERSONAL_SPEAKER_PREFIX, text, start
        )
        if (is_narrative or is_personal) and not has_source:
            dialogue_spans.append((start, end))
        else:
            cited_spans.append(((start, end), "quotation"))

    outermost_spans: list[tuple[Span, PartKind]] = []
    for span, kind in sorted(
        cited_spans, key=lambda cited_span: (cited_span[0][0], -cited_span[0][1])
    ):
        if not outermost_spans or span[0] >= outermost_spans[-1][0][1]:
            outermost_spans.append((span, kind))
    return outermost_spans, dialogue_spans


def _find_block_quotations(text: str, citations: Sequence[Span]) -> Iterator[Span]:
    """Yield the lines between a colon and a citation that follows their last punctuation mark."""
    start_by_end = {end: start for start, end in citations}
    for match in _BLOCK_QUOTATION.finditer(text) if citations else ():
        citation_start = start_by_end.get(match.start() + len(match[0].rstrip(".")))
        if citation_start is None or '"' in match[0]:
            continue
        quotation = text[match.start() : citation_start].rstrip()
        if quotation and (quotation[-1] in ".!?" or "\n" in quotation):
            yield match.start(), match.start() + len(quotation)


def _is_narrative(
    text: str, prompt: str, quoted_spans: Sequence[Span], citation_count: int
) -> bool:
    """Return whether the `quoted_spans` of `text` are dialogue and not source quotations."""
    if _NARRATIVE_PROMPT.search(prompt):
        return True
    turn_count = tag_count = 0
    for start, end in quoted_spans:
        opens_sentence = _has_match_before(_SENTENCE_START, text, start)
        has_speech_tag = _SPEECH_TAG_SUFFIX.match(text, end) if opens_sentence else None
        turn_count += bool(has_speech_tag or (opens_sentence and text[end] == "\n"))
        tag_count += bool(has_speech_tag or _has_match_before(_SPEECH_TAG_PREFIX, text, start))
    analysis_count = len(_ANALYSIS_PATTERN.findall(text)) + citation_count
    if turn_count > analysis_count and 3 * turn_count >= len(quoted_spans):
        return True
    narration = _QUOTATION_PATTERN.sub("", text)
    is_past = len(_PAST_TENSE.findall(narration)) > 2 * len(_PRESENT_TENSE.findall(narration))
    return is_past and tag_count > 2 * analysis_count


def _has_match_before(pattern: regex.Pattern[str], text: str, offset: int) -> bool:
    """Return whether the reverse `pattern` matches the text that ends at `offset`."""
    return bool(pattern.match(text[max(offset - _CONTEXT_LENGTH, 0) : offset]))
