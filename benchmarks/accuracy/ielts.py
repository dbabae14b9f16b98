"""`ielts`: an overall band anchored on scored essays, and a profile from related models.

No examiner's criterion scores are public. Each training essay's four criteria are therefore its
overall band, shifted by how related models score that criterion relative to the other three.
"""

import re
from dataclasses import replace

import numpy as np
from sklearn.model_selection import GroupKFold

from benchmarks import corpora
from benchmarks.accuracy.bench import (
    ASAP_CITATION,
    ELLIPSE_CITATION,
    ENCODER_CITATION,
    AccuracyHarness,
    report_metrics,
    select_scorable_essays,
)
from scorer.bundles import Bundle
from scorer.datasets import Dataset, open_table
from scorer.documents import essay_from_row
from scorer.evaluation.metrics import compute_qwk
from scorer.results import Essay
from scorer.rubrics import load_rubric
from scorer.text import count_words
from scorer.types import Floats

RELATED_SIGNALS = {
    "task_response": ["argumentative content", "source-dependent prompt_adherence", "length"],
    "coherence_and_cohesion": ["ellipse cohesion"],
    "lexical_resource": ["ellipse vocabulary", "ellipse phraseology"],
    "grammatical_range_and_accuracy": ["ellipse grammar", "ellipse syntax"],
}
BANDS_PER_STD = 0.8
"""The bands that one std of a related signal shifts a criterion. Chosen, not fitted."""
CALIBRATION_KNEE, EXTRA_LOW_BAND_SLOPE = 5.5, 0.7
"""The data has almost no band under 5, so lower predictions fall faster. These were chosen to put
the longest CEFR A1 texts of Write & Improve's training split near band 3."""


def run_ielts(harness: AccuracyHarness) -> None:
    essays, bands, prompts = _load_scored_essays()
    overall_bands = np.array(bands, np.float32)[:, None]
    dataset = Dataset(
        load_rubric("ielts"), essays, overall_bands, [{"group": prompt} for prompt in prompts]
    )
    dataset = replace(
        dataset, scores=(overall_bands + _compute_criterion_offsets(harness, dataset)).clip(0, 9)
    )

    predicted_bands, estimates = np.empty(len(essays)), np.empty(len(essays))
    for _, test_indices in GroupKFold(5, shuffle=True, random_state=0).split(
        essays, groups=prompts
    ):
        fold_bundle = harness.train_bundle(
            dataset.take(np.setdiff1d(range(len(dataset)), test_indices)), group="group"
        )
        results = harness.score_dataset(_steepen_low_bands(fold_bundle), dataset.take(test_indices))
        predicted_bands[test_indices] = [result.overall for result in results]
        estimates[test_indices] = [
            np.mean([trait.estimate for trait in result.traits.values()]) for result in results
        ]
    errors = np.abs(predicted_bands - bands)
    metric_group = report_metrics(
        f"The overall band of {len(essays)} essays, five folds by prompt",
        {
            "qwk": compute_qwk(predicted_bands, bands),
            "mae": errors.mean(),
            "pearson": np.corrcoef(estimates, bands)[0, 1],
            "adjacent": np.mean(errors <= 0.5),
            "mae of estimates": np.abs(estimates - bands).mean(),
        },
    )

    bundle = _steepen_low_bands(harness.get_bundled_model("ielts", dataset, group="group"))
    bands_by_level = _measure_bands_by_level(harness, bundle)
    harness.write_card(
        bundle,
        metrics=[metric_group],
        summary=(
            f"On questions it hadn't seen, its overall band was within half a band of the given "
            f"one {metric_group.values['adjacent']:.0%} of the time (QWK "
            f"{metric_group.values['qwk']:.2f})."
        ),
        data=[
            f"Overall band: {len(essays)} Task 2 essays of mazlumi's IELTS Writing Scored Essays "
            "Dataset on Kaggle. Who scored them is undocumented, and no licence is stated.",
            f"Profile: model-labelled, by models trained on {ELLIPSE_CITATION} and on "
            f"{ASAP_CITATION}.",
            ENCODER_CITATION,
        ],
        notes=[
            "These are estimates, not official IELTS results.",
            "Only the overall band has been checked against people's scores. The four criteria "
            "and their intervals have not.",
            "Task Response reflects development, focus and length. It doesn't read the question: "
            "an essay on another subject gets an advisory instead.",
            "Few of its essays are under band 5, so low bands are an extrapolation. "
            "Mean band of unseen texts by CEFR level: "
            + ", ".join(f"{cefr_level} {band:.1f}" for cefr_level, band in bands_by_level.items())
            + ".",
        ],
    )


def _load_scored_essays() -> tuple[list[Essay], list[float], list[str]]:
    """Key each prompt by its first 50 letters, since copies differ in spacing and endings."""
    rows = open_table(corpora.get_data_directory() / "ielts" / "scored.csv.gz").rows
    essays = [essay_from_row(row) for row in rows]
    prompts = [re.sub(r"\W", "", essay.prompt.lower())[:50] for essay in essays]
    return essays, [float(row.cells["overall"]) for row in rows], prompts


def _load_cefr_texts() -> Dataset:
    rows = open_table(corpora.get_data_directory() / "errors" / "wi-dev.csv.gz").rows
    essays, cells = [essay_from_row(row) for row in rows], [row.cells for row in rows]
    return select_scorable_essays(
        Dataset(load_rubric("ielts"), essays, np.empty((len(rows), 0)), cells)
    )


def _steepen_low_bands(bundle: Bundle) -> Bundle:
    for calibration in bundle.manifest.calibration.values():
        calibration.knee, calibration.steepen = CALIBRATION_KNEE, EXTRA_LOW_BAND_SLOPE
    return bundle


def _compute_criterion_offsets(harness: AccuracyHarness, dataset: Dataset) -> Floats:
    """Return each criterion's offset in bands from the overall band. Each row sums to zero."""
    signals = {"length": np.log([count_words(essay.text) for essay in dataset.essays])}
    for name in ("ellipse", "argumentative", "source-dependent"):
        bundle = Bundle.find(name)
        columns = zip(
            bundle.manifest.rubric.traits, harness.predict_estimates(bundle, dataset).T, strict=True
        )
        signals |= {f"{name} {trait.name}": column for trait, column in columns}

    def compute_z_scores(values: Floats) -> Floats:
        return (values - values.mean()) / values.std()

    criterion_signals = [
        compute_z_scores(
            np.mean(
                [
                    compute_z_scores(signals[signal_name])
                    for signal_name in RELATED_SIGNALS[trait.name]
                ],
                axis=0,
            )
        )
        for trait in dataset.rubric.traits
    ]
    return (BANDS_PER_STD * (criterion_signals - np.mean(criterion_signals, axis=0))).T.astype(
        np.float32
    )


def _measure_bands_by_level(harness: AccuracyHarness, bundle: Bundle) -> dict[str, float]:
    dataset = _load_cefr_texts()
    bands = np.array([result.overall for result in harness.score_dataset(bundle, dataset)])
    cefr_levels = np.array([cefr[:2] for cefr in dataset.get_column("cefr")])
    means = {}
    for cefr_level in sorted(set(cefr_levels)):
        level_bands = bands[cefr_levels == cefr_level]
        means[str(cefr_level)] = float(level_bands.mean())
        report_metrics(
            f"CEFR {cefr_level} ({len(level_bands)})",
            {"mean": level_bands.mean(), "at 4.5 or below": np.mean(level_bands < 5)},
        )
    return means
