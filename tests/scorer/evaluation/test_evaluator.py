import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from scorer.errors import DataError
from scorer.evaluation import Evaluation, evaluate
from scorer.evaluation.metrics import compute_qwk
from scorer.results import Advisory, Result


def get_failed_checks(evaluation):
    return {(check.subject, check.measure) for check in evaluation.missed}


def test_evaluate_thresholds_pass_for_accurate_model_only(dataset_factory, score_factory):
    accurate_evaluation = evaluate(*dataset_factory(*score_factory(300)), resamples=0)
    noisy_evaluation = evaluate(*dataset_factory(*score_factory(300, noise=1.5)), resamples=0)
    assert (len(accurate_evaluation.checks), accurate_evaluation.missed) == (9, [])
    assert {("Ideas", "QWK"), ("Overall", "Pearson r")} <= get_failed_checks(noisy_evaluation)


def test_evaluate_biased_model_fails_only_smd(dataset_factory, score_factory):
    y_true, estimates = score_factory(300, noise=0.1)
    evaluation = evaluate(*dataset_factory(y_true, estimates + np.array([0.2, 0])), resamples=0)
    assert get_failed_checks(evaluation) - {("Overall", "SMD")} == {("Ideas", "SMD")}


def test_evaluate_intervals_match_scipy_bootstrap(dataset_factory, score_factory):
    y_true, estimates = score_factory(150)
    expected = stats.bootstrap(
        (y_true[:, 0], estimates[:, 0]),
        lambda x, y, axis: np.sqrt(np.mean((x - y) ** 2, axis=axis)),
        paired=True,
        method="percentile",
        rng=0,
    ).confidence_interval
    rmse = evaluate(*dataset_factory(y_true, estimates)).traits[0].measures["rmse"]
    assert (rmse.low, rmse.high) == pytest.approx(tuple(expected), abs=0.005)


def test_evaluate_repeated_call_equals_json_round_trip(dataset_factory, score_factory):
    inputs = dataset_factory(*score_factory(40), school=["a", "b"] * 20)
    first_evaluation, second_evaluation = (
        evaluate(*inputs, groups=["school"], resamples=60) for _ in range(2)
    )
    assert Evaluation.model_validate_json(first_evaluation.model_dump_json()) == second_evaluation


def test_evaluate_missing_scores_counts_every_essay(dataset_factory, score_factory):
    y_true, estimates = score_factory(30)
    y_true[1], y_true[2, 0] = np.nan, np.nan
    data, results = dataset_factory(y_true, estimates)
    results[0] = Result(id="e0", model="m", advisories=[Advisory(code="too_short", message="No.")])
    evaluation = evaluate(data, results, resamples=20)
    assert (evaluation.essays, evaluation.compared, evaluation.unlabelled) == (30, 28, 1)
    assert [(essay.id, essay.code) for essay in evaluation.unscored] == [("e0", "too_short")]
    assert [metrics.essays for metrics in evaluation.rows] == [27, 28, 28, 27]


def test_evaluate_no_scored_essays_returns_no_metrics(dataset_factory, score_factory):
    data, results = dataset_factory(*score_factory(12), a=[3] * 12, b=[4] * 12)
    unscored_results = [Result(id=result.id, model="m") for result in results]
    evaluation = evaluate(data, unscored_results, groups=["a"], raters={"overall": ("a", "b")})
    assert (evaluation.compared, len(evaluation.unscored), evaluation.rows, evaluation.checks) == (
        0,
        12,
        [],
        [],
    )


def test_evaluate_single_essay_reports_rmse_and_fails_checks(dataset_factory):
    evaluation = evaluate(*dataset_factory([[3, 3]], [[3, 3]]))
    assert evaluation.mean.measures["rmse"].value == 0
    assert evaluation.missed == evaluation.checks != []


def test_evaluate_overall_column_only_omits_trait_metrics(dataset_factory):
    inputs = dataset_factory(
        np.full((3, 2), np.nan), [[1, 2], [3, 3], [4, 5]], overall=[1.5, 3, 3.5]
    )
    evaluation = evaluate(*inputs, resamples=0)
    assert (evaluation.traits, evaluation.mean, evaluation.overall_column) == ([], None, "overall")
    assert evaluation.overall.measures["mae"].value == pytest.approx(1 / 3, abs=1e-4)
    assert "coverage" not in evaluation.overall.measures


def test_evaluate_subgroup_smd_uses_population_std(dataset_factory, score_factory):
    y_true, _ = score_factory(400)
    y_true = np.clip(y_true, 1, 4.5)
    estimates = y_true.copy()
    estimates[:100] += 0.5
    estimates[350:] += 0.5
    schools = ["north"] * 100 + ["south"] * 250 + [""] * 44 + list("uvwxyz")
    evaluation = evaluate(
        *dataset_factory(y_true, estimates, school=schools), groups=["School"], resamples=20
    )
    groups = {group.value: group for group in evaluation.groups}

    sizes = {value: group.essays for value, group in groups.items()}
    assert sizes == {"north": 100, "south": 250, "(empty)": 44, "(groups under 10)": 6}
    smd = np.mean(0.5 / y_true.std(axis=0, ddof=1))
    dsm = np.mean((stats.zscore(estimates, ddof=1) - stats.zscore(y_true, ddof=1))[:100])
    assert groups["north"].measures["smd"].value == pytest.approx(smd, abs=1e-4)
    assert groups["north"].measures["dsm"].value == pytest.approx(dsm, abs=1e-4)
    passed_by_group = {
        check.subject: check.passed
        for check in evaluation.checks
        if check.subject.startswith("School")
    }
    assert passed_by_group == {"School: north": False, "School: south": True}


def test_evaluate_two_raters_uses_double_scored_essays(dataset_factory, score_factory):
    y_true, estimates = score_factory(200, noise=0.8)
    second_rater_scores = [*y_true[:150, 1], *[""] * 50]
    data, results = dataset_factory(
        y_true, estimates, first=y_true[:, 0], second=second_rater_scores
    )
    evaluation = evaluate(data, results, raters={"Ideas": ("first", "second")}, resamples=20)

    [rater_metrics] = evaluation.raters
    scores = [result.traits["ideas"].score for result in results[:150]]
    human_qwk = compute_qwk(*y_true[:150].T)
    model_qwk = np.mean([compute_qwk(scores, column) for column in y_true[:150].T])
    assert rater_metrics.essays == 150
    assert rater_metrics.human["qwk"].value == pytest.approx(human_qwk, abs=1e-4)
    assert rater_metrics.change["qwk"].value == pytest.approx(model_qwk - human_qwk, abs=1e-4)
    assert rater_metrics.prmse.value < 0.3
    assert ("Ideas, model less raters", "QWK") in get_failed_checks(evaluation)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["region"]}, "no column 'region'"),
        ({"overall": "total"}, "Column 'total', essay e1: overall is 9, outside 1 to 5"),
        ({"raters": {"voice": ("a", "b")}}, "no trait 'voice'"),
        ({"raters": {"overall": ("a", "A")}}, "two different columns"),
        ({"raters": {"overall": ("a", "b")}}, "No essay has a score in both"),
    ],
)
def test_evaluate_invalid_column_raises_before_scoring(
    dataset_factory, score_factory, options, message
):
    data, results = dataset_factory(*score_factory(2), total=[4, 9], a=[3, ""], b=["", 3])
    result_iterator = iter(results)
    with pytest.raises(DataError, match=message):
        evaluate(data, result_iterator, **options)
    assert list(result_iterator) == results


def test_evaluate_no_labels_error_lists_required_columns(dataset_factory):
    with pytest.raises(DataError, match=r"no scores to compare with.*ideas, word_choice"):
        evaluate(*dataset_factory([[np.nan, np.nan]], [[3, 3]]))


def test_evaluation_import_loads_no_ml_frameworks():
    code = "import sys, scorer.evaluation; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "openvino", "sklearn", "scipy"} & set(modules)
