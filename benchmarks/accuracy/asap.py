"""Measures `argumentative` and `source-dependent`: pooled, per prompt, and on unseen prompts."""

from dataclasses import replace

import numpy as np

from benchmarks import corpora
from benchmarks.accuracy.bench import (
    ASAP_CITATION,
    ENCODER_CITATION,
    AccuracyHarness,
    report_metrics,
    select_scorable_essays,
)
from scorer.bundles import Bundle
from scorer.calibration import compute_interval
from scorer.datasets import Dataset
from scorer.evaluation.metrics import compute_mean_agreement
from scorer.results import Result

SCALE_FACTORS = {"3": 4 / 3, "4": 4 / 3}
"""These sets were scored from 0 to 3, and the model's one scale runs from 0 to 4."""
MODEL_CARD_NOTES = [
    "A teacher's prompt is always new to it, so the figure for unseen prompts is the one to go by.",
    "On a new prompt it ranks essays well, but a whole class may sit too high or too low. Its "
    "intervals are sized for that.",
    "It doesn't read the prompt, and length counts for much, as it did with the raters.",
    "Its essays, from US grades 7 to 10, had no paragraph breaks, and had their names masked.",
]


def run_argumentative(harness: AccuracyHarness) -> None:
    _run_benchmark(harness, "argumentative")


def run_source_dependent(harness: AccuracyHarness) -> None:
    _run_benchmark(harness, "source-dependent")


def _run_benchmark(harness: AccuracyHarness, name: str) -> None:
    train_split, test_split = (
        select_scorable_essays(corpora.load_asap(name, split)) for split in ("train", "test")
    )
    bundle = harness.get_bundled_model(name, _rescale_scores(train_split))
    prompts = sorted(set(train_split.get_column("essay_set")))
    bundles_by_held_out_prompt = {
        prompt: harness.train_bundle(
            _rescale_scores(_select_prompts(train_split, set(prompts) - {prompt}))
        )
        for prompt in prompts
    }
    _calibrate_intervals(harness, bundle, bundles_by_held_out_prompt, train_split)
    pooled_metrics = report_metrics(
        "The MTAA paper's test split, prompts pooled",
        _measure_agreement(harness, bundle, test_split),
    )

    in_prompt_metrics, held_out_metrics = [], []
    for prompt in prompts:
        prompt_data = _select_prompts(test_split, {prompt})
        in_prompt_metrics.append(
            report_metrics(f"  Set {prompt}", _measure_agreement(harness, bundle, prompt_data))
        )
        held_out_metrics.append(
            report_metrics(
                f"  Set {prompt}, left out",
                _measure_agreement(harness, bundles_by_held_out_prompt[prompt], prompt_data),
            )
        )
    per_prompt_metrics, unseen_prompt_metrics = (
        report_metrics(
            title,
            {
                key: np.mean([group.values[key] for group in metric_groups])
                for key in pooled_metrics.values
            },
        )
        for title, metric_groups in (
            ("The same, mean of each prompt's own figure", in_prompt_metrics),
            ("The same, each prompt left out of training", held_out_metrics),
        )
    )
    harness.write_card(
        bundle,
        metrics=[unseen_prompt_metrics, per_prompt_metrics, pooled_metrics],
        summary=(
            f"On a prompt it had never seen, its agreement with raters was QWK "
            f"{unseen_prompt_metrics.values['qwk']:.2f}, where 0.70 is the usual bar. "
            "Check its scores closely."
        ),
        data=[f"Heads: {len(train_split):,} essays of {ASAP_CITATION}.", ENCODER_CITATION],
        notes=MODEL_CARD_NOTES,
    )


def _calibrate_intervals(
    harness: AccuracyHarness,
    bundle: Bundle,
    bundles_by_held_out_prompt: dict[str, Bundle],
    train_split: Dataset,
) -> None:
    """Set the prediction intervals from the errors on unseen prompts, as a teacher's prompt is."""
    errors = []
    for prompt, model in bundles_by_held_out_prompt.items():
        prompt_data = _rescale_scores(_select_prompts(train_split, {prompt}))
        errors.append(prompt_data.scores - harness.predict_estimates(model, prompt_data))
    for trait, column in zip(train_split.rubric.traits, np.concatenate(errors).T, strict=True):
        for model in (bundle, *bundles_by_held_out_prompt.values()):
            calibration = model.manifest.calibration[trait.name]
            calibration.below, calibration.above = compute_interval(column)


def _select_prompts(dataset: Dataset, essay_sets: set[str]) -> Dataset:
    return dataset.take(
        index for index, name in enumerate(dataset.get_column("essay_set")) if name in essay_sets
    )


def _get_scale_factors(dataset: Dataset) -> list[float]:
    return [SCALE_FACTORS.get(name, 1) for name in dataset.get_column("essay_set")]


def _rescale_scores(dataset: Dataset) -> Dataset:
    return replace(
        dataset, scores=dataset.scores * np.array(_get_scale_factors(dataset), np.float32)[:, None]
    )


def _measure_agreement(
    harness: AccuracyHarness, bundle: Bundle, dataset: Dataset
) -> dict[str, float]:
    """Measure on each set's original scale, rounding each score once to that scale's steps."""
    results = []
    for predictions, scale_factor in zip(
        harness.predict_estimates(bundle, dataset), _get_scale_factors(dataset), strict=True
    ):
        traits = {}
        for trait, value in zip(dataset.rubric.traits, predictions, strict=True):
            rescaled_trait = trait.model_copy(update={"step": trait.step * scale_factor})
            trait_result = bundle.manifest.calibration[trait.name].calibrate_prediction(
                rescaled_trait, float(value)
            )
            result_fields = trait_result.model_dump(exclude={"comment"})
            traits[trait.name] = {
                key: round(field_value / scale_factor, 3)
                for key, field_value in result_fields.items()
            }
        results.append(Result.model_validate({"id": "", "model": "", "traits": traits}))
    return compute_mean_agreement(dataset.rubric, results, dataset.scores)
