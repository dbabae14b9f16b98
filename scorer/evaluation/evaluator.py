"""Compare results with human scores by trait, by subgroup and against a second rater."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from scorer.evaluation.bootstrap import DEFAULT_RESAMPLES, compute_bootstrap_estimates
from scorer.evaluation.labels import Labels, RaterScorePairs
from scorer.evaluation.metrics import (
    FloatArray,
    MetricValues,
    ScorePairs,
    average_metrics,
    build_trait_pairs,
)
from scorer.evaluation.results import (
    AgreementMetrics,
    Evaluation,
    InterRaterMetrics,
    Measures,
    MetricEstimate,
    SubgroupMetrics,
    UnscoredEssay,
)
from scorer.evaluation.thresholds import check_thresholds
from scorer.results import Result
from scorer.rubrics import Rubric
lazy from scorer.datasets import Dataset


def evaluate(
    data: Dataset,
    results: Iterable[Result],
    *,
    groups: Sequence[str] = (),
    raters: Mapping[str, tuple[str, str]] | None = None,
    overall: str | None = None,
    resamples: int = DEFAULT_RESAMPLES,
) -> Evaluation:
    """Compare `results`, one per essay of `data` in order, with the human scores.

    `groups` and `overall` are column names. `raters` maps a trait name or "overall" to two rater
    columns. Columns are validated before `results` is consumed. Confidence intervals are
    deterministic, and omitted if `resamples` is 0.
    """
    labels = Labels.from_dataset(data, groups, raters, overall)
    result_list = list(results)
    pairs_by_trait = build_trait_pairs(data.rubric, result_list, data.scores)
    overall_pairs = ScorePairs.from_overall(data.rubric, result_list, labels.overall)
    scales = (
        [*pairs_by_trait, overall_pairs] if len(overall_pairs.essay_indices) else pairs_by_trait
    )
    compared_mask = _build_essay_mask(scales, len(result_list))

    def compute_metrics(weights: FloatArray) -> list[MetricValues]:
        scale_metrics = [pairs.compute_metrics(weights) for pairs in scales]
        return [*scale_metrics, average_metrics(scale_metrics[: len(pairs_by_trait)])]

    *measures, mean_measures = compute_bootstrap_estimates(
        compute_metrics, compared_mask, resamples if scales else 0
    )
    scale_agreements = [
        _build_agreement_metrics(*pair) for pair in zip(scales, measures, strict=True)
    ]
    essay_count = int(_build_essay_mask(pairs_by_trait, len(result_list)).sum())
    mean_agreement = AgreementMetrics(
        name="mean", label="Mean of traits", essays=essay_count, measures=mean_measures
    )
    unscored_essays = list(_iter_unscored_essays(result_list))
    evaluation = Evaluation(
        model=result_list[0].model if result_list else "",
        rubric=data.rubric.label,
        essays=len(result_list),
        compared=int(compared_mask.sum()),
        unscored=unscored_essays,
        unlabelled=len(result_list) - int(compared_mask.sum()) - len(unscored_essays),
        resamples=resamples,
        traits=scale_agreements[: len(pairs_by_trait)],
        mean=mean_agreement if len(pairs_by_trait) > 1 else None,
        overall=scale_agreements[-1] if len(overall_pairs.essay_indices) else None,
        overall_column=labels.overall_column,
        groups=[
            group
            for column, values in labels.groups.items()
            for group in _iter_subgroup_metrics(column, values, pairs_by_trait or scales, resamples)
        ],
        raters=[
            rater_metrics
            for rater_pairs in labels.raters
            if (
                rater_metrics := _compute_inter_rater_metrics(
                    data.rubric, result_list, rater_pairs, resamples
                )
            )
        ],
    )
    evaluation.checks = list(check_thresholds(evaluation))
    return evaluation


def measure_qwk_difference(
    data: Dataset, results: Sequence[Result], baseline: Sequence[Result]
) -> MetricEstimate | None:
    """Return the mean QWK of `results` minus that of `baseline`, with a paired bootstrap."""
    pairs_by_model = [
        build_trait_pairs(data.rubric, model_output, data.scores)
        for model_output in (results, baseline)
    ]
    if not all(pairs_by_model):
        return None

    def compute_difference(weights: FloatArray) -> list[MetricValues]:
        candidate_metrics, baseline_metrics = (
            average_metrics([pairs.compute_metrics(weights) for pairs in model_output])
            for model_output in pairs_by_model
        )
        return [{"qwk": candidate_metrics["qwk"] - baseline_metrics["qwk"]}]

    return compute_bootstrap_estimates(
        compute_difference, _build_essay_mask(pairs_by_model[0], len(results))
    )[0].get("qwk")


def _build_essay_mask(scales: Sequence[ScorePairs], essay_count: int) -> NDArray[np.bool_]:
    mask = np.zeros(essay_count, bool)
    for pairs in scales:
        mask[pairs.essay_indices] = True
    return mask


def _build_agreement_metrics(pairs: ScorePairs, measures: Measures) -> AgreementMetrics:
    counts = Counter(
        zip(pairs.snap_to_scale(pairs.y_true), pairs.snap_to_scale(pairs.score), strict=True)
    )
    return AgreementMetrics(
        name=pairs.trait.name,
        label=pairs.trait.label,
        essays=len(pairs.essay_indices),
        measures=measures,
        counts=[(y_true, y_pred, count) for (y_true, y_pred), count in sorted(counts.items())],
    )


def _iter_unscored_essays(results: Iterable[Result]) -> Iterator[UnscoredEssay]:
    for result in results:
        if not result.traits:
            reasons = [(advisory.code, advisory.message) for advisory in result.advisories]
            code, message = reasons[0] if reasons else ("not_scored", "Not scored.")
            yield UnscoredEssay(id=result.id, code=code, message=message)


def _iter_subgroup_metrics(
    column: str, values: NDArray[np.str_], scales: Sequence[ScorePairs], resamples: int
) -> Iterator[SubgroupMetrics]:
    has_label = _build_essay_mask(scales, len(values))
    for value in sorted(set(values[has_label])):
        group_mask = has_label & (values == value)
        subsets = [
            (population_pairs.select_subset(group_mask), population_pairs)
            for population_pairs in scales
            if group_mask[population_pairs.essay_indices].any()
        ]
        [measures] = compute_bootstrap_estimates(
            partial(_compute_subgroup_metrics, subsets), group_mask, resamples
        )
        smd_by_trait = {
            group_pairs.trait.name: float(
                group_pairs.compute_subgroup_bias(population_pairs)["smd"]
            )
            for group_pairs, population_pairs in subsets
        }
        yield SubgroupMetrics(
            column=column,
            value=value,
            essays=int(group_mask.sum()),
            measures=measures,
            smd_by_trait={
                name: round(smd, 4) for name, smd in smd_by_trait.items() if np.isfinite(smd)
            },
        )


def _compute_subgroup_metrics(
    subsets: Sequence[tuple[ScorePairs, ScorePairs]], weights: FloatArray
) -> list[MetricValues]:
    scale_metrics = [
        group_pairs.compute_metrics(weights)
        | group_pairs.compute_subgroup_bias(population_pairs, weights)
        for group_pairs, population_pairs in subsets
    ]
    return [average_metrics(scale_metrics)]


def _compute_inter_rater_metrics(
    rubric: Rubric, results: Sequence[Result], rater_pairs: RaterScorePairs, resamples: int
) -> InterRaterMetrics | None:
    """Return inter-rater metrics, or `None` if no scored essay has both raters' scores."""

    def pair_with_results(human_scores: FloatArray) -> ScorePairs:
        if rater_pairs.trait:
            return replace(
                ScorePairs.from_trait(rater_pairs.trait, results, human_scores), is_covered=None
            )
        return ScorePairs.from_overall(rubric, results, human_scores)

    has_both_scores = ~np.isnan(rater_pairs.scores.sum(axis=0))
    first_rater_pairs, second_rater_pairs = (
        pair_with_results(scores).select_subset(has_both_scores) for scores in rater_pairs.scores
    )
    if not len(first_rater_pairs.essay_indices):
        return None
    any_rater_pairs = pair_with_results(np.fmax(*rater_pairs.scores))
    human_pairs = replace(
        first_rater_pairs, score=second_rater_pairs.y_true, estimate=second_rater_pairs.y_true
    )

    def compute_metrics(weights: FloatArray) -> list[MetricValues]:
        human_metrics = human_pairs.compute_metrics(weights)
        model_metrics = average_metrics(
            [
                first_rater_pairs.compute_metrics(weights),
                second_rater_pairs.compute_metrics(weights),
            ]
        )
        prmse = any_rater_pairs.build_sample(weights).compute_prmse(
            any_rater_pairs.estimate, rater_pairs.scores[:, any_rater_pairs.essay_indices]
        )
        return [
            human_metrics,
            model_metrics,
            {name: model_metrics[name] - human_metrics[name] for name in human_metrics},
            {"prmse": prmse},
        ]

    human_metrics, model_metrics, metric_differences, true_score_metrics = (
        compute_bootstrap_estimates(
            compute_metrics, _build_essay_mask([any_rater_pairs], len(results)), resamples
        )
    )
    return InterRaterMetrics(
        label=first_rater_pairs.trait.label,
        columns=rater_pairs.columns,
        essays=len(first_rater_pairs.essay_indices),
        human=human_metrics,
        model=model_metrics,
        change=metric_differences,
        prmse=true_score_metrics.get("prmse"),
    )
