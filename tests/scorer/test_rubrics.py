import numpy as np
import pytest

from scorer.calibration import Calibration
from scorer.errors import RubricError
from scorer.rubrics import Trait, load_rubric, parse_rubric

IDEAS = {"name": "ideas", "min": 0, "max": 6, "step": 1}


@pytest.mark.parametrize(
    ("traits", "cause"),
    [
        ([], "at least 1"),
        ([IDEAS | {"max": 0}], "max must be above min"),
        ([IDEAS | {"step": 4}], "whole number of steps"),
        ([IDEAS | {"step": 1e-9}], "at most 200 steps"),
        ([IDEAS | {"descriptors": {"7": "Too high"}}], "7 is not on the scale"),
        ([IDEAS, IDEAS | {"name": "Ideas"}], "same name"),
        ([IDEAS | {"weight": 0}], "weight above 0"),
        ([IDEAS | {"wieght": 2}], "wieght"),
    ],
)
def test_parse_rubric_invalid_traits_raises_with_cause(traits, cause):
    with pytest.raises(RubricError, match=cause):
        parse_rubric({"name": "story", "traits": traits})


@pytest.mark.parametrize(("bands", "expected"), [([6, 6, 6, 6.5], 6), ([6, 6, 6.5, 6.5], 6.5)])
def test_overall_ielts_rounds_mean_to_half_band(bands, expected):
    rubric = load_rubric("ielts")
    assert (
        rubric.compute_overall(
            {trait.name: band for trait, band in zip(rubric.traits, bands, strict=True)}
        )
        == expected
    )


def test_overall_weighted_traits_returns_weighted_mean():
    traits = [IDEAS | {"weight": 2}, IDEAS | {"name": "style"}]
    assert (
        parse_rubric({"name": "s", "traits": traits}).compute_overall({"ideas": 6, "style": 0}) == 4
    )


def test_calibration_matches_rater_variance_and_interval_coverage():
    rng = np.random.default_rng(0)
    y_pred = rng.normal(50, 8, 4000)
    actual = y_pred + rng.normal(3, 6, 4000)
    calibration = Calibration.fit(y_pred[:2000], actual[:2000])
    trait = Trait(name="mark", min=0, max=100)
    results = [calibration.calibrate_prediction(trait, value) for value in y_pred[2000:]]
    assert np.std([result.score for result in results]) == pytest.approx(10, abs=0.4)
    assert np.std([result.estimate for result in results]) == pytest.approx(8, abs=0.4)
    assert np.mean([result.score for result in results]) == pytest.approx(53, abs=0.5)
    is_covered = [
        result.low <= y_true <= result.high
        for result, y_true in zip(results, actual[2000:], strict=True)
    ]
    assert np.mean(is_covered) == pytest.approx(0.8, abs=0.03)
    assert calibration.calibrate_prediction(trait, 500).model_dump(
        exclude={"comment"}
    ) == dict.fromkeys(["score", "estimate", "low", "high"], 100)


def test_calibration_knee_lowers_only_predictions_below_it():
    calibration = Calibration(centre=6, stretch=1, below=-1, above=1, knee=5, steepen=0.5)
    trait = Trait(name="band", min=0, max=9, step=0.5)
    assert [calibration.calibrate_prediction(trait, value).estimate for value in (7, 5, 3)] == [
        7,
        5,
        2,
    ]
