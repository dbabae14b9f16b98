"""Discourse markers, grouped by function."""

from scorer.comments.essay_statistics import EssayStatistics


def parse_phrases(comma_separated_text: str) -> tuple[str, ...]:
    return tuple(comma_separated_text.split(", "))


BASIC_MARKERS = parse_phrases("because, but, also, so, then, and")
ADDITION_MARKERS = parse_phrases(
    "in addition, additionally, moreover, furthermore, besides, what is more, similarly, likewise, "
    "not only, another reason"
)
CONTRAST_MARKERS = parse_phrases(
    "however, although, even though, on the other hand, in contrast, on the contrary, whereas, "
    "nevertheless, nonetheless, despite, in spite of, even so"
)
RESULT_MARKERS = parse_phrases(
    "therefore, as a result, consequently, thus, hence, for this reason, because of this, that is "
    "why, that's why, this is why, this means, which means, this shows"
)
EXAMPLE_MARKERS = parse_phrases(
    "for example, for instance, such as, to illustrate, an example, one example"
)
SEQUENCE_MARKERS = parse_phrases(
    "first, first of all, firstly, to begin with, second, secondly, third, thirdly, next, lastly, "
    "finally, meanwhile, afterwards, after that, later"
)
BACK_REFERENCE_MARKERS = parse_phrases(
    "this, that, these, those, such, another, one reason, the first, the second, the third, the "
    "last, my first, my second, my last, on one hand, on the one hand, yet, instead, still"
)
CONCLUSION_MARKERS = parse_phrases(
    "in conclusion, to conclude, to sum up, in summary, to summarize, to summarise, all in all, in "
    "short, overall"
)
OPINION_MARKERS = parse_phrases(
    "in my opinion, in my view, i believe, i think, i agree, i disagree, i feel that, i would "
    "argue, i strongly, i firmly, i completely, i totally, i personally, my point of view, from my "
    "perspective"
)
COUNTERARGUMENT_MARKERS = parse_phrases(
    "some people, others, opponents, critics, some may, some might, some say, some would, may "
    "argue, might argue, may say, might say, admittedly, it is true"
)


def is_argumentative(statistics: EssayStatistics) -> bool:
    """Return whether the essay states a position, so that the argumentation rules apply."""
    return (
        bool(statistics.find_phrases(OPINION_MARKERS))
        or len(statistics.find_phrases(["should"])) >= 2
    )
