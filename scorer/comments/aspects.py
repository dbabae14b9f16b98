"""Infer the measurable writing aspects of a trait from its name, label and descriptors."""

import re
from enum import Enum, auto

from scorer.rubrics import Rubric, Trait


class Aspect(Enum):
    TASK = auto()
    IDEAS = auto()
    STRUCTURE = auto()
    LINKS = auto()
    SENTENCES = auto()
    GRAMMAR = auto()
    WORDS = auto()
    PHRASES = auto()
    SPELLING = auto()
    PUNCTUATION = auto()
    CAPITALS = auto()


_MECHANICS = (Aspect.SPELLING, Aspect.PUNCTUATION, Aspect.CAPITALS)

# Patterns that are matched in both names and descriptors.
_KEYWORD_PATTERNS = {
    r"prompt|off.topic|on.topic|the question": (Aspect.TASK, Aspect.IDEAS),
    r"reasons|examples|supporting details|thesis": (Aspect.IDEAS, Aspect.TASK),
    r"organi[sz]|paragraph": (Aspect.STRUCTURE, Aspect.LINKS),
    r"cohesi|coheren|transition|linking|connective": (Aspect.LINKS, Aspect.STRUCTURE),
    r"gramma|tenses?\b": (Aspect.GRAMMAR,),
    r"synta|sentences? (?:structure|variety|fluency)|run.on|grammatical range": (Aspect.SENTENCES,),
    r"vocab|lexi|word choice|diction": (Aspect.WORDS,),
    r"phraseo|idiom|collocation": (Aspect.PHRASES,),
    r"spelling": (Aspect.SPELLING,),
    r"punctuation": (Aspect.PUNCTUATION,),
    r"capitali[sz]ation|capital letters": (Aspect.CAPITALS,),
}
# Patterns too ambiguous for descriptors, which must match a whole segment of a name.
_NAME_PATTERNS = {
    r"task(?: \w+)?|relevance|focus": (Aspect.TASK, Aspect.IDEAS),
    r"content|ideas?|argument\w*|development|support|evidence|elaboration|reasoning|details?": (
        Aspect.IDEAS,
        Aspect.TASK,
    ),
    r"(?:text |essay )?structure": (Aspect.STRUCTURE, Aspect.LINKS),
    r"flow|narrativity": (Aspect.LINKS, Aspect.STRUCTURE),
    r"sentences?|fluency": (Aspect.SENTENCES,),
    r"language(?: use| control)?|usage": (Aspect.GRAMMAR, Aspect.WORDS, Aspect.SPELLING),
    r"(?:writing )?style|words|wording": (Aspect.WORDS, Aspect.SENTENCES),
    r"phras(?:es|ing)": (Aspect.PHRASES,),
    r"(?:writing |language )?(?:conventions|mechanics)|proofreading|editing": _MECHANICS,
    r"overall|holistic|writing|essay|score|grade": tuple(Aspect),
}


def infer_aspects(rubric: Rubric) -> dict[str, list[Aspect]]:
    """Return each trait's aspects by name, primary first. An unmeasurable trait has none."""
    aspects_by_name = {
        trait.name: _match_name(trait) or _match_descriptors(trait) for trait in rubric.traits
    }
    if not any(Aspect.GRAMMAR in aspects for aspects in aspects_by_name.values()):
        # Rubrics without a trait for grammar count it among the conventions.
        for aspects in aspects_by_name.values():
            if set(_MECHANICS) <= set(aspects):
                aspects.append(Aspect.GRAMMAR)
    return aspects_by_name


def _match_name(trait: Trait) -> list[Aspect]:
    title = f"{trait.label}, {trait.name}".lower().replace("_", " ")
    matched_aspects: list[Aspect] = []
    for segment in re.split(r"\s*(?:[,/&:]|\band\b)\s*", title):
        aspect_groups = [
            aspects for name, aspects in _NAME_PATTERNS.items() if re.fullmatch(name, segment)
        ]
        aspect_groups += [
            aspects
            for pattern, aspects in _KEYWORD_PATTERNS.items()
            if re.search(rf"\b(?:{pattern})", segment)
        ]
        matched_aspects += [aspect for aspects in aspect_groups for aspect in aspects]
    return list(dict.fromkeys(matched_aspects))


def _match_descriptors(trait: Trait) -> list[Aspect]:
    """Return the aspects that at least half of the descriptors of `trait` mention."""
    matched_aspects: list[Aspect] = []
    for pattern, aspects in _KEYWORD_PATTERNS.items():
        match_count = sum(
            bool(re.search(rf"\b(?:{pattern})", descriptor, re.I))
            for descriptor in trait.descriptors.values()
        )
        if match_count and 2 * match_count >= len(trait.descriptors):
            matched_aspects += aspects
    return list(dict.fromkeys(matched_aspects))
