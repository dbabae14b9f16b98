"""Loads the advisories' training essays, by corpus."""

import random
from functools import cache

from benchmarks import corpora
from benchmarks.rated_essays import MODELS, RatedEssay, is_test_question, load_rated_essays
from scorer.datasets import open_table
from scorer.results import Essay
from scorer.text import count_words

NOISY_CORPUS = "chillies"
"""Some of its essays have the wrong prompt, so it is excluded when thresholds are set."""
_CEFR_LEVELS = "ABC"


@cache
def load_training_essays() -> dict[str, list[RatedEssay]]:
    """Include Write & Improve and FCE, which lack prompts but add other genres and beginners."""
    essays_by_corpus = {model: load_rated_essays(model, "train") for model in MODELS}
    test_prefixes = {
        rated_essay.essay.text[:80] for rated_essay in load_rated_essays("ielts", "test")
    }
    essays_by_corpus[NOISY_CORPUS] = [
        RatedEssay(Essay(cells["essay"], prompt=cells["prompt"]), _parse_score(cells["band"]))
        for cells in _read_rows("ielts/chillies") + _read_rows("ielts/chillies-bands-only")
        if not is_test_question(cells["prompt"]) and cells["essay"][:80] not in test_prefixes
    ]
    essays_by_corpus["write-and-improve"] = [
        RatedEssay(Essay(cells["text"]), _CEFR_LEVELS.index(cells["cefr"][0]))
        for cells in _read_rows("errors/wi-train")
    ]
    essays_by_corpus["fce"] = [
        RatedEssay(Essay(cells["text"]), _parse_score(cells["score"]))
        for cells in _read_rows("errors/fce")
    ]
    scorable_corpora = {
        name: [rated_essay for rated_essay in corpus if count_words(rated_essay.essay.text) >= 12]
        for name, corpus in essays_by_corpus.items()
    }
    return {
        name: random.Random(0).sample(essays, len(essays))
        for name, essays in scorable_corpora.items()
    }


def _read_rows(name: str) -> list[dict[str, str]]:
    return [row.cells for row in open_table(corpora.get_data_directory() / f"{name}.csv.gz").rows]


def _parse_score(cell: str) -> float:
    return float(cell.strip().lstrip("<") or 0)
