"""Real essays for each bundled model, with their prompts and their raters' overall scores."""

import json
import random
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks import corpora
from scorer.datasets import Dataset, open_table
from scorer.english.prompts import get_topic_words
from scorer.english.words import get_content_stems
from scorer.results import Advisory, Essay
from scorer.validation import validate_essay

MODELS = ("ellipse", "argumentative", "source-dependent", "ielts")

_MIN_TOPIC_MARGIN = -0.3
_SAME_PROMPT_OVERLAP = 0.6
PROMPTS = json.loads(Path(__file__).with_name("prompts.json").read_bytes())


@dataclass(frozen=True)
class RatedEssay:
    essay: Essay
    score: float


@cache
def load_rated_essays(model: str, split: str) -> list[RatedEssay]:
    """Return every scorable essay of `split` (train or test), in a seeded random order."""
    if model == "ielts":
        essays = _load_ielts_essays(split)
    elif model == "ellipse":
        dataset = corpora.load_ellipse(split)
        essays = _build_rated_essays(
            dataset, [PROMPTS["ellipse"].get(topic, "") for topic in _predict_topics(dataset)]
        )
    else:
        dataset = corpora.load_asap(model, split)
        essays = _build_rated_essays(
            dataset, [PROMPTS["asap"][essay_set] for essay_set in dataset.get_column("essay_set")]
        )
    random.Random(0).shuffle(essays)
    return [rated_essay for rated_essay in essays if not _is_too_short(rated_essay.essay)]


def _is_too_short(essay: Essay) -> bool:
    return len(essay.text) < 200 and isinstance(validate_essay(essay.text), Advisory)


def _build_rated_essays(dataset: Dataset, prompts: list[str]) -> list[RatedEssay]:
    essay_fields = zip(dataset.essays, prompts, np.nanmean(dataset.scores, axis=1), strict=True)
    return [
        RatedEssay(replace(essay, prompt=prompt), float(score))
        for essay, prompt, score in essay_fields
    ]


def is_test_question(question: str) -> bool:
    """Assign half of the questions to the test split, since the IELTS sets define none."""
    return zlib.crc32(question[:40].encode()) % 2 == 1


@cache
def is_different_prompt(prompt: str, other_prompt: str) -> bool:
    """Compare topic stems, since one IELTS question has several paraphrases."""
    prompt_stems, other_stems = (
        set(get_content_stems(get_topic_words(text))) for text in (prompt, other_prompt)
    )
    overlap = len(prompt_stems & other_stems) / max(min(len(prompt_stems), len(other_stems)), 1)
    return prompt[:40] not in ("", other_prompt[:40]) and overlap < _SAME_PROMPT_OVERLAP


def _load_ielts_essays(split: str) -> list[RatedEssay]:
    rows = open_table(corpora.get_data_directory() / "ielts" / "scored.csv.gz").rows
    return [
        RatedEssay(Essay(cells["essay"], prompt=cells["question"]), float(cells["overall"]))
        for cells in (row.cells for row in rows)
        if is_test_question(cells["question"]) == (split == "test")
    ]


def _predict_topics(dataset: Dataset) -> list[str]:
    """Classify each essay's topic from ELLIPSE's extra split. An uncertain topic is empty."""
    extra_split = corpora.load_ellipse("extra")
    classifier = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, min_df=2), LinearSVC(random_state=0)
    )
    classifier.fit([essay.text for essay in extra_split.essays], extra_split.get_column("prompt"))
    margins = classifier.decision_function([essay.text for essay in dataset.essays])
    return [
        classifier.classes_[essay_margins.argmax()]
        if essay_margins.max() > _MIN_TOPIC_MARGIN
        else ""
        for essay_margins in margins
    ]
