import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scorer.bundles import get_base_encoder
from scorer.errors import BundleError, DataError
from scorer.evaluation.metrics import compute_mean_agreement
from scorer.fitting import Fit, fit, spread, stack
from scorer.fitting.features import FeatureScaler
from scorer.fitting.ridge import DesignMatrix
from scorer.rubrics import Rubric, Trait
from tests.scorer.fitting.factories import (
    RUBRIC,
    WORD_COUNT_INDEX,
    generate_examples,
    predict_estimates,
)

pytestmark = pytest.mark.usefixtures("bundled_weights_disabled")


def evaluate_on_test_set(fitted_model):
    vectors, scores = generate_examples(400, seed=99, rubric=fitted_model.rubric)
    return compute_mean_agreement(fitted_model.rubric, fitted_model.predict(vectors), scores)


def test_fit_thirty_essays_learns_each_trait():
    fitted_model = fit(RUBRIC, *generate_examples(30))
    vectors, scores = generate_examples(400, seed=99)
    for y_pred, y_true in zip(predict_estimates(fitted_model, vectors).T, scores.T, strict=True):
        assert np.corrcoef(y_pred, y_true)[0, 1] > 0.8
    assert evaluate_on_test_set(fitted_model)["qwk"] > 0.8
    assert all(
        metrics.beats_average and not metrics.reason for metrics in fitted_model.agreement.values()
    )
    assert fitted_model.predict(vectors[:1])[0].advisories == []


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    low=st.sampled_from([-1000, -3, 0, 1, 400]),
    step=st.sampled_from([0.01, 0.1, 0.5, 1, 250]),
    steps=st.sampled_from([1, 2, 5, 40, 200]),
)
def test_fit_any_scale_predicts_valid_scores(low, step, steps):
    trait = Trait(name="mark", min=low, max=low + step * steps, step=step)
    rubric = Rubric(name="any", traits=[trait])
    vectors, scores = generate_examples(40, rubric=rubric)
    fitted_model = fit(rubric, vectors, scores.astype(np.float32))
    # With three levels, four essays in five are on the middle one.
    assert evaluate_on_test_set(fitted_model)["qwk"] > (0.4 if steps == 2 else 0.6)
    for result in fitted_model.predict(np.vstack([vectors, vectors * 30, vectors * 0])):
        trait_result = result.traits["mark"]
        assert trait.is_valid_score(trait_result.score)
        assert trait.min <= trait_result.low <= min(trait_result.score, trait_result.estimate)
        assert max(trait_result.score, trait_result.estimate) <= trait_result.high <= trait.max


@pytest.mark.parametrize("group_size", [1, 3, 20])
def test_solve_ridge_out_of_fold_predictions_match_refitting(group_size):
    vectors, scores = generate_examples(60)
    full_design = DesignMatrix.from_vectors(
        vectors, FeatureScaler.from_vectors(vectors, get_base_encoder())
    )
    design = DesignMatrix(
        full_design.rows[:, :12], full_design.basis
    )  # fewer columns than the largest group has rows
    groups = np.arange(60) % (60 // group_size)
    y_out_of_fold = design.solve_ridge(np.arange(60), scores, groups, penalty=4)[1]
    penalty = np.diag([0] + [4] * 11)
    for group in set(groups):
        rows, training_mask = design.rows.astype(float), groups != group
        weights = np.linalg.solve(
            rows[training_mask].T @ rows[training_mask] + penalty,
            rows[training_mask].T @ scores[training_mask],
        )
        assert y_out_of_fold[~training_mask] == pytest.approx(
            rows[~training_mask] @ weights, abs=0.01
        )


def predict_reference_ridge(vectors, scores, test_vectors, penalty):
    features = FeatureScaler.from_vectors(vectors, get_base_encoder())

    def build_design_matrix(matrix):
        centered_matrix = matrix.astype(float) - features.center
        return np.hstack(
            [
                np.ones((len(matrix), 1)),
                centered_matrix @ features.strong_projection,
                centered_matrix * features.gain,
            ]
        )

    rows = build_design_matrix(vectors)
    penalties = np.diag([0] + [penalty] * (rows.shape[1] - 1))
    return build_design_matrix(test_vectors) @ np.linalg.solve(
        rows.T @ rows + penalties, rows.T @ scores
    )


def test_fit_predictions_match_reference_ridge():
    (vectors, scores), test_vectors = generate_examples(40), generate_examples(20, seed=1)[0]
    expected = predict_reference_ridge(vectors, scores, test_vectors, penalty=1).clip(
        [0, -50], [6, 50]
    )
    assert predict_estimates(fit(RUBRIC, vectors, scores), test_vectors) == pytest.approx(
        expected, abs=0.05
    )


def test_fit_correlated_traits_minor_component_has_higher_penalty():
    rubric = Rubric(name="twins", traits=[Trait(name=name, min=-100, max=100) for name in "ab"])
    (vectors, scores), test_vectors = generate_examples(40), generate_examples(20, seed=1)[0]
    correlated_scores = np.c_[scores[:, 1], scores[:, 1] + 5 * scores[:, 0]]
    y_pred = predict_estimates(fit(rubric, vectors, correlated_scores), test_vectors)
    for signs, penalty in (([1, 1], 1), ([1, -1], 4)):
        component = signs / correlated_scores.std(0)
        expected = predict_reference_ridge(
            vectors, correlated_scores @ component, test_vectors, penalty
        )
        assert y_pred @ component == pytest.approx(expected, abs=0.003)


def test_fit_cross_validation_qwk_and_coverage_match_test_set():
    fits = [fit(RUBRIC, *generate_examples(30, seed)) for seed in range(12)]
    test_metrics = [evaluate_on_test_set(fitted_model) for fitted_model in fits]
    cross_validation_qwk = np.mean(
        [metrics.qwk for fitted_model in fits for metrics in fitted_model.agreement.values()]
    )
    assert cross_validation_qwk == pytest.approx(
        np.mean([metrics["qwk"] for metrics in test_metrics]), abs=0.04
    )
    assert 0.77 <= np.mean([metrics["coverage"] for metrics in test_metrics]) <= 0.88


def test_fit_random_labels_are_rarely_significant():
    fits = []
    for seed in range(60):
        vectors, scores = generate_examples(30, seed)
        fits.append(fit(RUBRIC, vectors, np.random.default_rng(seed).permutation(scores)))
    assert sum(fitted_model.beats_average for fitted_model in fits) <= 3
    weak_fit = next(fitted_model for fitted_model in fits if not fitted_model.beats_average)
    assert "no better than the average" in weak_fit.manifest.summary
    assert "'Detail' were not clearly closer" in weak_fit.agreement["detail"].reason
    assert [advisory.code for advisory in weak_fit.predict(vectors[:1])[0].advisories] == [
        "weak_model"
    ]


def test_fit_random_trait_beside_learnable_trait_is_rarely_significant():
    significant_counts = np.zeros(2)
    for seed in range(60):
        vectors, scores = generate_examples(30, seed)
        scores[:, 0] = np.random.default_rng(seed).permutation(scores[:, 0])
        agreement = fit(RUBRIC, vectors, scores).agreement.values()
        significant_counts += [metrics.beats_average for metrics in agreement]
        assert all(
            metrics.error <= metrics.average_error for metrics in agreement if metrics.beats_average
        )
    assert significant_counts[0] <= 3
    assert significant_counts[1] == 60


def test_fit_weak_traits_lists_only_random_trait():
    vectors, scores = generate_examples(100)
    scores[:, 1] = np.random.default_rng(0).permutation(scores[:, 1])
    fitted_model = fit(RUBRIC, vectors, scores)
    assert fitted_model.manifest.weak_traits == ["voice"]
    assert "For Voice," in fitted_model.predict(vectors[:1])[0].advisories[0].message


@pytest.mark.parametrize("duplicate_type", ["copies", "redrafts"])
def test_fit_duplicates_are_held_out_together(duplicate_type):
    vectors, scores = generate_examples(20)
    rng = np.random.default_rng(1)  # seed 0 made the vectors
    vectors[:, :WORD_COUNT_INDEX] = rng.standard_normal((20, WORD_COUNT_INDEX))
    vectors, scores = np.tile(vectors, (8, 1)), np.tile(rng.permutation(scores), (8, 1))
    groups = None
    if duplicate_type == "redrafts":
        vectors += rng.normal(0, 0.02, vectors.shape).astype(np.float16)
        groups = [f"student {index % 20}" for index in range(160)]
        assert fit(RUBRIC, vectors, scores).beats_average  # leakage without `groups`
    assert not fit(RUBRIC, vectors, scores, groups=groups).beats_average


def test_fit_missing_label_keeps_other_traits():
    vectors, scores = generate_examples(90)
    complete_fit = fit(RUBRIC, vectors, scores)
    incomplete_fit = fit(
        RUBRIC,
        vectors,
        [
            [detail_score, None if index % 3 else voice_score]
            for index, (detail_score, voice_score) in enumerate(scores)
        ],
    )
    assert [metrics.essays for metrics in incomplete_fit.agreement.values()] == [90, 30]
    assert predict_estimates(incomplete_fit, vectors)[:, 0] == pytest.approx(
        predict_estimates(complete_fit, vectors)[:, 0], abs=0.01
    )
    assert np.isnan(incomplete_fit.held_out).sum(0).tolist() == [0, 60]
    assert evaluate_on_test_set(incomplete_fit)["qwk"] > 0.8


def test_fit_beats_baseline_only_on_less_accurate_trait():
    vectors, scores = generate_examples(60)
    baseline_scores = np.add(scores, [2, 0])
    detail, voice = fit(RUBRIC, vectors, scores, baseline_scores=baseline_scores).agreement.values()
    assert (detail.beats_rival, detail.rival_error) == (True, 2)
    assert (voice.beats_rival, voice.rival_error) == (False, 0)


def copy_with_value(array, index, value):
    array = array.copy()
    array[index] = value
    return array


VECTORS, SCORES = generate_examples(30)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vectors": [], "scores": []}, "no marked essays"),
        ({"vectors": VECTORS[:9], "scores": SCORES[:9]}, "at least 10 .* 'Detail' has 9"),
        ({"scores": copy_with_value(SCORES, np.s_[4:, 1], np.nan)}, "at least 10 .* 'Voice' has 4"),
        ({"scores": copy_with_value(SCORES, np.s_[:, 0], 3)}, "Every essay has 3 for 'Detail'"),
        ({"scores": copy_with_value(SCORES, (6, 0), 7)}, "Essay 7: detail is 7, outside 0 to 6"),
        ({"scores": copy_with_value(SCORES, (0, 1), -np.inf)}, "Essay 1: voice is -inf"),
        ({"scores": SCORES[:, :1]}, "30 rows.* 2 cells"),
        ({"vectors": copy_with_value(VECTORS, (2, 5), np.nan)}, "vector of essay 3 is damaged"),
        ({"vectors": np.tile(VECTORS[0], (30, 1))}, "Copies of one essay"),
        ({"groups": ["a", "b"] * 15}, "at least 3 groups.* has 2"),
        ({"groups": ["a"]}, "1 groups for 30 essays"),
    ],
)
def test_fit_invalid_input_raises_data_error(arguments, message):
    with pytest.raises(DataError, match=message):
        fit(RUBRIC, **{"vectors": VECTORS, "scores": SCORES} | arguments)


def test_fit_partial_skips_constant_trait():
    fitted_model = fit(RUBRIC, VECTORS, copy_with_value(SCORES, np.s_[:, 1], 10), partial=True)
    assert fitted_model.agreement["detail"].beats_average
    assert "Every essay has 10" in fitted_model.agreement["voice"].reason
    voice = fitted_model.predict(generate_examples(1, seed=3)[0])[0].traits["voice"]
    assert (voice.score, voice.low, voice.high) == (10, -50, 50)
    with pytest.raises(DataError, match="Every essay has 0"):
        fit(RUBRIC, VECTORS, SCORES * 0, partial=True)


def test_fit_wrong_vector_width_raises(monkeypatch):
    with pytest.raises(DataError, match="from another encoder"):
        fit(RUBRIC, VECTORS, SCORES).predict(VECTORS[:, 1:])
    with pytest.raises(DataError, match="aren't all from one encoder"):
        stack([VECTORS[0].tobytes(), VECTORS[0, 1:].tobytes()])
    monkeypatch.setenv("TRAITMARK_BUNDLED_WEIGHTS", "on")
    with pytest.raises(DataError, match="from another encoder"):
        fit(RUBRIC, VECTORS, SCORES)


def test_fit_from_bytes_round_trips_and_rejects_truncation():
    fitted_model = fit(RUBRIC, stack(vector.tobytes() for vector in VECTORS), SCORES)
    data = fitted_model.to_bytes()
    restored_model = Fit.from_bytes(memoryview(data))
    assert restored_model.version == fitted_model.version == fit(RUBRIC, VECTORS, SCORES).version
    assert restored_model.agreement == fitted_model.agreement
    assert restored_model.predict(VECTORS) == fitted_model.predict(VECTORS)
    assert not any(vector.tobytes() in data for vector in VECTORS)
    with pytest.raises(BundleError, match="damaged"):
        Fit.from_bytes(data[:-20])


def test_fit_above_max_rank_uses_linear_memory(monkeypatch):
    monkeypatch.setattr("scorer.fitting.ridge.MAX_RANK", 16)
    vectors, scores = generate_examples(4000)
    groups = [index % 3 for index in range(4000)]
    fit(RUBRIC, VECTORS, SCORES)  # imports and caches aren't counted
    tracemalloc.start()
    fitted_model = fit(RUBRIC, vectors, scores, groups=groups)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1000 * len(vectors)  # one row of a square table would take 16,000 bytes
    assert evaluate_on_test_set(fitted_model)["qwk"] > 0.88


def test_spread_every_prefix_covers_quality_range():
    vectors = generate_examples(100)[0]
    ranks = vectors[:, WORD_COUNT_INDEX].argsort().argsort()
    selected_indices = spread(vectors, 30)
    assert len(set(selected_indices)) == 30
    for count in (7, 15, 30):
        rank_intervals = np.diff([0, *np.sort(ranks[selected_indices[:count]]), 100])
        assert rank_intervals.max() <= 100 / count + 15


def test_spread_with_labeled_rows_selects_uncovered_ranks():
    vectors = generate_examples(100)[0]
    order = vectors[:, WORD_COUNT_INDEX].argsort().tolist()
    selected_indices = spread(vectors, 10, marked=order[:10])
    assert len(selected_indices) == 10
    assert np.mean([order.index(index) for index in selected_indices]) > 65
    assert sorted(spread(vectors[:5], 30, marked=[1])) == [0, 2, 3, 4]
    assert spread(vectors[:1], 3) == [0]
    assert spread(stack([]), 3) == []
