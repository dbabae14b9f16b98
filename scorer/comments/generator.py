"""Select each trait's comment and the essay's next steps from the rules' candidates."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from scorer.advisories.codes import student_advice
from scorer.comments.aspects import Aspect, infer_aspects
from scorer.comments.candidates import (
    HIGH_SCORE,
    CommentCandidate,
    ImprovementSuggestion,
    StrengthComment,
)
from scorer.comments.essay_statistics import EssayStatistics
from scorer.comments.rules import content, errors, organization, sentences, vocabulary
from scorer.parts import parse_essay
from scorer.results import Essay, Mark
from scorer.rubrics import Rubric, Trait
from scorer.text import NormalizedText

MAX_NEXT_STEPS = 3

_SECONDARY_ASPECT_WEIGHT = 0.8
"""The weight multiplier for a candidate that is not about its trait's primary aspect."""
_UNREADABLE_CODES = {"not_english", "not_prose"}
_RELEVANCE_MESSAGES = {
    "off_topic": "All or part of this essay seems to be off topic.",
    "copies_prompt": "Part of this essay is copied from the prompt or the passage.",
}


@dataclass(frozen=True)
class GeneratedFeedback:
    comments: dict[str, str]
    """The comment for each scored trait, by trait name."""
    next_steps: list[str]
    """At most `MAX_NEXT_STEPS` steps, in descending priority."""


def write_feedback(
    rubric: Rubric,
    scores: Mapping[str, float],
    essay: Essay,
    marks: Sequence[Mark],
    advisories: Collection[str] = (),
    *,
    text: NormalizedText | None = None,
    certainty: Mapping[int, float] | None = None,
) -> GeneratedFeedback:
    """Return comments and next steps that are consistent with `scores` and `marks`.

    `advisories` are the active advisory codes, which suppress praise that they contradict. Passing
    `text` avoids parsing `essay` again. `certainty` maps each mark's start to its confidence, so
    that the most confident marks are used as examples.
    """
    candidates = _collect_candidates(
        EssayStatistics(essay, text or parse_essay(essay), marks, certainty or {})
    )
    suggestions = unused_suggestions = [
        candidate for candidate in candidates if isinstance(candidate, ImprovementSuggestion)
    ]
    strengths = [candidate for candidate in candidates if isinstance(candidate, StrengthComment)]
    if not _UNREADABLE_CODES.isdisjoint(advisories):
        strengths = []
    relevance_code = next((code for code in _RELEVANCE_MESSAGES if code in advisories), None)

    comments, priorities = {}, dict.fromkeys(Aspect, 0.0)
    aspects_by_name = infer_aspects(rubric)
    for trait in (trait for trait in rubric.traits if trait.name in scores):
        score, aspects = scores[trait.name], aspects_by_name[trait.name]
        normalized_score = (score - trait.min) / (trait.max - trait.min)
        for aspect in aspects:
            priorities[aspect] = max(priorities[aspect], 1.5 - normalized_score)
        if relevance_code and aspects[:1] in ([Aspect.TASK], [Aspect.IDEAS]):
            comments[trait.name] = (
                f"{_RELEVANCE_MESSAGES[relevance_code]} Next step: {student_advice(relevance_code)}"
            )
            continue
        strength = _select_best_candidate(
            (candidate for candidate in strengths if normalized_score >= candidate.min_score),
            aspects,
        )
        suggestion = _select_best_candidate(unused_suggestions, aspects)
        strengths = [candidate for candidate in strengths if candidate is not strength]
        unused_suggestions = [
            candidate
            for candidate in unused_suggestions
            if not (suggestion and candidate.recommendation == suggestion.recommendation)
        ]
        comment_sentences = (
            _describe_level(trait, score),
            strength.text if strength else "",
            _format_suggestion(trait, score, suggestion),
        )
        comments[trait.name] = " ".join(filter(None, comment_sentences))

    advisory_messages = list(filter(None, map(student_advice, advisories)))
    return GeneratedFeedback(
        comments,
        [*advisory_messages, *_select_next_steps(suggestions, priorities)][:MAX_NEXT_STEPS],
    )


def _collect_candidates(statistics: EssayStatistics) -> list[CommentCandidate]:
    rule_modules = (
        (errors, sentences, vocabulary, organization, content) if statistics.words else ()
    )
    return [
        candidate for module in rule_modules for candidate in module.generate_candidates(statistics)
    ]


def _select_best_candidate[Kind: (StrengthComment, ImprovementSuggestion)](
    candidates: Iterable[Kind], aspects: Sequence[Aspect]
) -> Kind | None:
    def get_weight(candidate: Kind) -> float:
        return candidate.weight * (
            1 if candidate.aspect == aspects[0] else _SECONDARY_ASPECT_WEIGHT
        )

    return max(
        (candidate for candidate in candidates if candidate.aspect in aspects),
        key=get_weight,
        default=None,
    )


def _describe_level(trait: Trait, score: float) -> str:
    descriptor = trait.get_descriptor(score).strip()
    return (
        _terminate_sentence(descriptor)
        if descriptor
        else f"You scored {score:g} out of {trait.max:g}."
    )


def _format_suggestion(trait: Trait, score: float, suggestion: ImprovementSuggestion | None) -> str:
    """Return the text of `suggestion`, or the next level's descriptor if it is None."""
    if suggestion is None:
        current_descriptor = trait.get_descriptor(score)
        higher_levels = [
            level
            for level, text in trait.descriptors.items()
            if level > score and text != current_descriptor
        ]
        # The lower levels describe faults, so they are not offered as targets.
        higher_levels = [
            level for level in higher_levels if 2 * level >= trait.min + trait.max
        ] or higher_levels
        target_descriptor = trait.descriptors[min(higher_levels)].strip() if higher_levels else ""
        return (
            f"For a {min(higher_levels):g}, aim for this: {_terminate_sentence(target_descriptor)}"
            if target_descriptor
            else ""
        )
    if score >= trait.min + HIGH_SCORE * (trait.max - trait.min):
        return f"To go further: {suggestion.advanced_recommendation or suggestion.recommendation}"
    return f"{suggestion.observation} Next step: {suggestion.recommendation}".lstrip()


def _select_next_steps(
    suggestions: Sequence[ImprovementSuggestion], priorities: Mapping[Aspect, float]
) -> list[str]:
    """Return next steps in descending priority, down-weighting repeated aspects for variety."""
    weights = dict(priorities) if any(priorities.values()) else dict.fromkeys(Aspect, 1.0)
    next_steps: list[str] = []
    while len(next_steps) < MAX_NEXT_STEPS:
        remaining_suggestions = [
            suggestion
            for suggestion in suggestions
            if weights[suggestion.aspect] and suggestion.next_step not in next_steps
        ]
        if not remaining_suggestions:
            break
        best_suggestion = max(
            remaining_suggestions,
            key=lambda suggestion: suggestion.weight * weights[suggestion.aspect],
        )
        weights[best_suggestion.aspect] *= 0.6
        next_steps.append(best_suggestion.next_step)
    return next_steps


def _terminate_sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."
