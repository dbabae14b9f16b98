import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sklearn

from scorer.evaluation.metrics import (
    ScorePairs,
    WeightedSample,
    compute_mean_agreement,
    compute_qwk,
)
from scorer.results import Result


def test_qwk_worked_example_matches_formula():
    # Squared differences average 1/2, both variances are 5/4, and the means are equal.
    assert compute_qwk([1, 2, 3, 4], [1, 3, 2, 4]) == pytest.approx(1 - 0.5 / 2.5)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2, max_size=40))
def test_qwk_with_unused_labels_matches_sklearn(pairs):
    y_true, y_pred = zip(*pairs, strict=True)
    if len({*y_true, *y_pred}) == 1:
        assert math.isnan(compute_qwk(y_true, y_pred))
    else:
        expected = sklearn.cohen_kappa_score(y_true, y_pred, labels=range(7), weights="quadratic")
        assert compute_qwk(y_true, y_pred) == pytest.approx(expected, abs=1e-9)


def test_compute_metrics_matches_sklearn_and_scipy(dataset_factory, score_factory, custom_rubric):
    human_scores, estimates = score_factory(200)
    _, results = dataset_factory(human_scores, estimates)
    y_true, estimate = human_scores[:, 0], estimates[:, 0]
    score = np.array([result.traits["ideas"].score for result in results])

    assert ScorePairs.from_trait(
        custom_rubric.traits[0], results, y_true
    ).compute_metrics() == pytest.approx(
        {
            "qwk": sklearn.cohen_kappa_score(
                2 * y_true, 2 * score, labels=range(2, 11), weights="quadratic"
            ),
            "pearson": stats.pearsonr(estimate, y_true).statistic,
            "spearman": stats.spearmanr(estimate, y_true).statistic,
            "rmse": sklearn.root_mean_squared_error(y_true, estimate),
            "mae": sklearn.mean_absolute_error(y_true, estimate),
            "exact": sklearn.accuracy_score(2 * y_true, 2 * score),
            "adjacent": np.mean(abs(score - y_true) <= 0.5),
            "smd": (score.mean() - y_true.mean()) / stats.tstd(y_true),
            "coverage": np.mean(abs(estimate - y_true) <= 0.5),
        }
    )


def test_compute_metrics_integer_weights_equal_repeated_rows(
    dataset_factory, score_factory, custom_rubric
):
    human_scores, estimates = score_factory(60)
    _, results = dataset_factory(human_scores, estimates)
    indices = np.random.default_rng(1).integers(60, size=60)
    weighted_pairs = ScorePairs.from_trait(custom_rubric.traits[0], results, human_scores[:, 0])
    repeated_pairs = ScorePairs.from_trait(
        custom_rubric.traits[0], [results[index] for index in indices], human_scores[indices, 0]
    )
    assert weighted_pairs.compute_metrics(np.bincount(indices, minlength=60)) == pytest.approx(
        repeated_pairs.compute_metrics()
    )


def test_mean_agreement_label_between_steps_is_rounded_only_for_exact(
    dataset_factory, custom_rubric
):
    data, results = dataset_factory([[3.25, 3.25], [2, 2]], [[3.5, 3.5], [2, 2]])
    metrics = compute_mean_agreement(custom_rubric, results, data.scores)
    assert (metrics["exact"], metrics["mae"]) == (1, 0.125)


def test_prmse_worked_example_matches_formula():
    # Rater error variance is 2 / (2 * 4). The raters' means, 1.5 2 3.5 5, have variance 2.5, and
    # the estimates have MSE 0.375 against them. Half the error variance is subtracted from each.
    raters = np.array([[1, 2, 3, 5], [2, 2, 4, 5]], float)
    prmse = WeightedSample(np.ones(4)).compute_prmse(np.array([2, 2, 3, 4.0]), raters)
    assert prmse == pytest.approx(1 - (0.375 - 0.125) / (2.5 - 0.125))


@pytest.mark.parametrize("double_scored_count", [20_000, 4_000])
def test_prmse_noisy_raters_recovers_true_score_r_squared(double_scored_count):
    rng = np.random.default_rng(0)
    true_scores = rng.normal(size=20_000)
    raters = true_scores + rng.normal(0, 0.6, (2, 20_000))
    raters[1, double_scored_count:] = np.nan
    estimate = true_scores + rng.normal(0, 0.5, 20_000)
    assert WeightedSample(np.ones(20_000)).compute_prmse(estimate, raters) == pytest.approx(
        0.75, abs=0.015
    )


def test_mean_agreement_missing_scores_are_excluded(dataset_factory, custom_rubric):
    nan = float("nan")
    data, results = dataset_factory(
        [[1, nan], [3, 2], [5, 4], [1, 1]], [[2, 5], [4, 2], [4, 4], [5, 5]]
    )
    results[3] = Result(id="e3", model="made-up")
    assert compute_mean_agreement(custom_rubric, results, data.scores)["rmse"] == (1 + 0) / 2


def test_mean_agreement_undefined_metrics_are_omitted(dataset_factory, custom_rubric):
    data, results = dataset_factory([[2, 2], [3, 3], [4, 4]], [[3.1, 3.1]] * 3)
    metrics = compute_mean_agreement(custom_rubric, results, data.scores)
    assert metrics["qwk"] == 0
    assert not {"pearson", "spearman"} & set(metrics)
