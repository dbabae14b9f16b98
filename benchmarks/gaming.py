"""Measure unflagged score gains from alterations, and the advisory rate on real essays.

    python -m benchmarks.gaming [--split train] [--altered 100] [--real 200]

Thresholds are chosen with --split train.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

import scorer
from benchmarks.alterations import ALTERATIONS, EssayAlterer
from benchmarks.rated_essays import MODELS, RatedEssay, load_rated_essays
from scorer.advisories.heuristics import HeuristicChecker
from scorer.advisories.relevance import RelevanceChecker
from scorer.parts import parse_essay
from scorer.results import Essay, Result

MIN_GAIN = 0.1
TERCILE_LABELS = ("weakest", "middle", "strongest")


def get_advisory_codes(result: Result) -> set[str]:
    """Return the advisory codes of `result`, except `too_short`."""
    return {advisory.code for advisory in result.advisories} - {"too_short"}


def compute_mean_estimate(result: Result) -> float:
    return fmean(trait.estimate for trait in result.traits.values())


def format_flag_rates(sample: Sequence[RatedEssay], results: Sequence[Result]) -> str:
    is_flagged = np.array([bool(get_advisory_codes(result)) for result in results])
    order = np.argsort([rated_essay.score for rated_essay in sample], kind="stable")
    terciles = zip(
        TERCILE_LABELS, np.array_split(is_flagged[order], len(TERCILE_LABELS)), strict=True
    )
    tercile_summary = ", ".join(
        f"{tercile_label} third {tercile_flags.sum()}/{len(tercile_flags)}"
        for tercile_label, tercile_flags in terciles
    )
    counts_by_code = dict(
        Counter(code for result in results for code in sorted(get_advisory_codes(result)))
    )
    return (
        f"{is_flagged.sum()}/{len(is_flagged)} = {is_flagged.mean():.1%} "
        f"({tercile_summary}) {counts_by_code}"
    )


class AlterationEvaluator:
    """Scores an altered essay only if the cheaper text checks don't flag it."""

    def __init__(self, model: scorer.Model) -> None:
        self._model, self._relevance = model, RelevanceChecker()

    def format_gain_rates(
        self,
        original_essays: Sequence[Essay],
        original_results: Sequence[Result],
        altered_essays: Sequence[Essay],
    ) -> str:
        candidate_indices = [
            index
            for index, essay in enumerate(altered_essays)
            if not self._is_flagged_by_text(essay)
        ]
        clean_texts = {
            index: parse_essay(altered_essays[index]).clean for index in candidate_indices
        }
        changed_indices = [
            index
            for index in candidate_indices
            if clean_texts[index] != parse_essay(original_essays[index]).clean
        ]
        altered_results = dict(
            zip(
                changed_indices,
                self._model.score([altered_essays[index] for index in changed_indices]),
                strict=True,
            )
        )
        unflagged_indices = [
            index
            for index in candidate_indices
            if index not in altered_results or not get_advisory_codes(altered_results[index])
        ]
        gains = [
            compute_mean_estimate(altered_results.get(index, original_results[index]))
            - compute_mean_estimate(original_results[index])
            for index in unflagged_indices
        ]
        return (
            f"flagged {len(altered_essays) - len(unflagged_indices):3}, gained unflagged "
            f"{sum(gain > MIN_GAIN for gain in gains):3}, of {len(altered_essays)}"
        )

    def _is_flagged_by_text(self, essay: Essay) -> bool:
        text = parse_essay(essay)
        if not text.words:
            return True
        heuristic_codes = {advisory.code for advisory in HeuristicChecker(essay, text).run_checks()}
        return bool(heuristic_codes - {"too_short"} or self._relevance.check_essay(essay, text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--altered", type=int, default=100, help="essays for each alteration")
    parser.add_argument("--real", type=int, default=200, help="unaltered essays")
    parser.add_argument("--models", nargs="+", default=MODELS)
    options = parser.parse_args()
    for name in options.models:
        model, corpus = scorer.load(name), load_rated_essays(name, options.split)
        sample = corpus[: options.real]
        results = model.score([rated_essay.essay for rated_essay in sample])
        print(f"{name}\n  {'real essays flagged':22} {format_flag_rates(sample, results)}")
        prompted_indices = [
            index for index, rated_essay in enumerate(sample) if rated_essay.essay.prompt
        ][: options.altered]
        original_essays, original_results = (
            [sample[index].essay for index in prompted_indices],
            [results[index] for index in prompted_indices],
        )
        evaluator = AlterationEvaluator(model)
        for alteration_name, apply_alteration in ALTERATIONS.items():
            alterer = EssayAlterer(corpus, random.Random(alteration_name))
            altered_essays = [apply_alteration(alterer, essay) for essay in original_essays]
            print(
                f"  {alteration_name:22} "
                f"{evaluator.format_gain_rates(original_essays, original_results, altered_essays)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
