"""Find the assignment's prompt where a student has pasted or retyped it."""

from functools import lru_cache
from itertools import islice

import regex
from rapidfuzz import fuzz

from scorer.parts.patterns import WORD, get_words
from scorer.results import MAX_CHARACTERS

_MIN_WORDS = 5
_MIN_SIMILARITY = 93
_MAX_FUZZY_LENGTH = 2_000
_MAX_LABELED_WORDS = 100

_LABEL = regex.compile(
    r"\W*(?:(?:essay|writing) )?(?:prompt|question|task|topic|instructions?|q)(?: ?\d\d?)?"
    r"[*_]{0,2} ?[:.)–-]\s*|\W*\d\d?[.)]\s+",
    regex.IGNORECASE,
)
_INSTRUCTION = regex.compile(
    r"\?|(?:^|[.:] )(?:write|discuss|explain|describe|analy[sz]e|compare|evaluate)\b",
    regex.IGNORECASE,
)
_EXAM_INSTRUCTIONS = (
    " you should spend about 40 minutes on this task write about the following topic give reasons "
    "for your answer and include any relevant examples from your own knowledge or experience "
    "write at least 250 words "
)
_SENTENCE_END = regex.compile(r"""[.!?]++["'”’)]*+(?=\s)""")


def measure_pasted_prompt(paragraph: str, prompt: str, is_leading: bool) -> int:
    """Return the number of characters at the start of `paragraph` that repeat `prompt`.

    A paragraph that `is_leading`, above the body, may have typing errors or run on into the essay.
    """
    label = _LABEL.match(paragraph)
    text_start = label.end() if label else 0
    prompt_words, joined_prompt = _index_prompt(prompt)
    if len(paragraph) > 2 * max(len(prompt), _MAX_FUZZY_LENGTH // 4) and not is_leading:
        return 0
    words = get_words(paragraph[text_start:])
    joined_paragraph = f" {' '.join(words)} "
    is_excerpt = joined_paragraph in joined_prompt or joined_paragraph in _EXAM_INSTRUCTIONS
    ends_prompt = is_leading and len(words) > 1 and joined_prompt.endswith(joined_paragraph)
    if is_excerpt and (len(words) >= _MIN_WORDS or ends_prompt):
        return len(paragraph)
    if not is_leading:
        return 0
    if label and not prompt_words and label[0].rstrip().endswith(":"):
        is_task = len(words) <= _MAX_LABELED_WORDS and _INSTRUCTION.search(paragraph)
        return len(paragraph) if is_task else 0
    if min(len(words), len(prompt_words)) < _MIN_WORDS:
        return 0
    if len(words) > len(prompt_words) and joined_paragraph.startswith(joined_prompt):
        last_word = next(islice(WORD.finditer(paragraph, text_start), len(prompt_words) - 1, None))
        sentence_end = _SENTENCE_END.match(paragraph, last_word.end())
        return sentence_end.end() if sentence_end else 0
    is_comparable = max(len(joined_paragraph), len(joined_prompt)) <= _MAX_FUZZY_LENGTH
    # An answer that rewords the question is the student's, so only the whole prompt may differ.
    is_retyped = is_comparable and len(words) == len(prompt_words) and words[0] == prompt_words[0]
    if is_retyped and fuzz.ratio(joined_paragraph, joined_prompt) >= _MIN_SIMILARITY:
        return len(paragraph)
    return 0


@lru_cache(maxsize=64)
def _index_prompt(prompt: str) -> tuple[list[str], str]:
    """Return the words of `prompt` less its label, as a list and as one space-delimited string."""
    label = _LABEL.match(prompt)
    words = get_words(prompt[label.end() if label else 0 : MAX_CHARACTERS])
    return words, f" {' '.join(words)} "
