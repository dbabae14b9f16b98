"""Measure the LSTM recipes, and build the bundled `ielts-lstm`.

    python -m benchmarks.ielts_lstm grid validation test ellipse bundled

Trained models are kept under build/ielts-lstm, so a second run only scores them. `ship` writes the
bundled model. `grid` and `validation`, by which settings are chosen, score no held-out prompt.
"""

import argparse
import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import corpora
from scorer.bundles import BUNDLED_DIRECTORY, WEIGHTS_FILE, Bundle, Manifest, MetricGroup
from scorer.bundles.model_card import write_manifest
from scorer.calibration import Calibration
from scorer.datasets import Dataset, read_dataset, select_trainable
from scorer.evaluation import evaluate
from scorer.evaluation.metrics import compute_mean_agreement
from scorer.evaluation.results import AgreementMetrics
from scorer.lstm.predictor import LstmPredictor
from scorer.lstm.reference_selection import group_prompts, select_best_references
from scorer.progress import ProgressCallback, ProgressUpdate, ignore_progress
from scorer.recipes import LstmRecipe, read_recipe
from scorer.results import Essay, Result
from scorer.rubrics import load_rubric
from scorer.text import count_words, normalize_text
from scorer.training.train import train_bundle

WORK_DIRECTORY = Path("build/ielts-lstm")
MODEL_NAME = "ielts-lstm"
SEEDS = (0, 1, 2)
TEST_FRACTION = 0.25
METRIC_LABELS = {"rmse": "RMSE", "pearson": "Pearson r", "qwk": "QWK"}

VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "paper": ("lstm-paper", {}),
    "paper-punctuated": ("lstm-paper", {"plain": False}),
    "paper-unshuffled": ("lstm-paper", {"shuffle": 0}),
    "grid": ("lstm-grid", {}),
    "bag": ("lstm-bag", {}),
    "single": ("lstm-single", {}),
    "similar": ("lstm-similar", {}),
    "attention": ("lstm-attention", {}),
    "attention-punctuated": ("lstm-attention", {"plain": False}),
    "attention-unshuffled": ("lstm-attention", {"shuffle": 0}),
    "length": ("lstm-attention", {"sees_length": True}),
    "bundled": ("lstm-bundled", {}),
}
ELLIPSE_VARIANTS = ("attention", "attention-punctuated", "attention-unshuffled")
SMALL_NETWORK = {"units": 64, "embedding": 50}
"""The grid's smallest network, used for ELLIPSE, which has six times as many words."""
IELTS_VARIANTS = [name for name in VARIANTS if name not in ("grid", *ELLIPSE_VARIANTS[1:])]


def load_ielts_dataset(name: str) -> Dataset:
    path = corpora.get_data_directory() / "ielts" / f"{name}.csv.gz"
    return read_dataset([path], load_rubric("ielts"), partial=True)


@cache
def build_splits() -> dict[str, Dataset]:
    """Return the splits. No prompt in `test` or `scored` is a rewording of one in `training`."""
    labeled_dataset = select_trainable(load_ielts_dataset("chillies"), 1)
    groups = group_prompts([essay.prompt for essay in labeled_dataset.essays])
    shuffled_groups = np.random.default_rng(0).permutation(np.unique(groups))
    is_held_out = np.isin(groups, shuffled_groups[: round(TEST_FRACTION * len(shuffled_groups))])
    train_split = labeled_dataset.take(np.flatnonzero(~is_held_out))

    def exclude_training_prompts(dataset: Dataset) -> Dataset:
        combined_groups = group_prompts(
            [essay.prompt for essay in train_split.essays + dataset.essays]
        )
        training_groups, texts = (
            set(combined_groups[: len(train_split)]),
            {essay.text for essay in train_split.essays},
        )
        indexed_essays = enumerate(
            zip(dataset.essays, combined_groups[len(train_split) :], strict=True)
        )
        return dataset.take(
            index
            for index, (essay, group) in indexed_essays
            if group not in training_groups and essay.text not in texts
        )

    test_split = exclude_training_prompts(labeled_dataset.take(np.flatnonzero(is_held_out)))
    return {
        "training": train_split,
        "test": test_split,
        "scored": exclude_training_prompts(load_ielts_dataset("scored")),
    }


def get_or_train_bundle(
    variant: str, seed: int, corpus: str = "ielts", progress: ProgressCallback = ignore_progress
) -> Bundle:
    """Return the cached bundle, or train it. `seed` also selects the validation split."""
    output_directory = WORK_DIRECTORY / f"{corpus}-{variant}-{seed}"
    if not output_directory.exists():
        name, changes = VARIANTS[variant]
        settings = read_recipe(name)
        settings |= {"seed": seed, "lstm": settings["lstm"] | changes}
        settings["lstm"] |= SMALL_NETWORK if corpus == "ellipse" else {}
        dataset = build_splits()["training"] if corpus == "ielts" else corpora.load_ellipse("train")
        train_bundle(dataset, LstmRecipe(**settings), output_directory, progress=progress)
    return Bundle(output_directory)


def score_essays(bundle: Bundle, essays: Sequence[Essay]) -> list[Result]:
    return [
        bundle.manifest.build_result("", estimates)
        for estimates in LstmPredictor.of(bundle).predict(essays)
    ]


def measure_agreement(bundle: Bundle, dataset: Dataset) -> dict[str, float]:
    return compute_mean_agreement(
        dataset.rubric, score_essays(bundle, dataset.essays), dataset.scores
    )


def predict_from_length(essays: Sequence[Essay], degree: int = 1) -> list[Result]:
    """Fit a polynomial of `degree` to the log word count. Degree 0 predicts the mean score."""
    dataset, calibration, predictions = build_splits()["training"], {}, []
    training_lengths, lengths = (
        np.log([count_words(essay.text) for essay in essay_list])
        for essay_list in (dataset.essays, essays)
    )
    for trait, column in zip(dataset.rubric.traits, dataset.scores.T, strict=True):
        coefficients = np.polyfit(
            training_lengths[~np.isnan(column)], column[~np.isnan(column)], degree
        )
        calibration[trait.name] = Calibration.fit(
            np.polyval(coefficients, training_lengths), column
        )
        predictions.append(np.polyval(coefficients, lengths))
    manifest = Manifest(name="length", rubric=dataset.rubric, recipe={}, calibration=calibration)
    return [manifest.build_result("", estimates) for estimates in np.transpose(predictions)]


def report_grid_search() -> None:
    log_path, losses = WORK_DIRECTORY / "grid.json", defaultdict[str, list[float]](list)

    def record_loss(step: ProgressUpdate) -> None:
        if step.losses:
            losses[step.stage].append(step.losses["validation"])
            log_path.write_text(json.dumps(losses))

    get_or_train_bundle("grid", 0, progress=record_loss)
    print_header("Point", "Epochs run", "Best epoch", "Validation loss")
    for point, epoch_losses in sorted(
        json.loads(log_path.read_text()).items(), key=lambda point_losses: min(point_losses[1])
    ):
        print_row(point, len(epoch_losses), np.argmin(epoch_losses) + 1, f"{min(epoch_losses):.4f}")


def report_validation_metrics() -> None:
    print_header("Validation", *METRIC_LABELS.values())
    for variant in IELTS_VARIANTS:
        print_row(
            variant,
            *format_seed_statistics(
                get_or_train_bundle(variant, seed).manifest.metrics[0].values for seed in SEEDS
            ),
        )


def report_test_metrics() -> None:
    dataset = build_splits()["test"]
    for name, split in build_splits().items():
        prompts = group_prompts([essay.prompt for essay in split.essays])
        print(f"{name}: {len(split)} essays on {len(set(prompts))} prompts")
    print_header("Held-out prompts", *METRIC_LABELS.values())
    for name, degree in (("mean score", 0), ("word count", 1)):
        print_row(
            name,
            *format_seed_statistics(
                [
                    compute_mean_agreement(
                        dataset.rubric, predict_from_length(dataset.essays, degree), dataset.scores
                    )
                ]
            ),
        )
    for variant in IELTS_VARIANTS:
        print_row(
            variant,
            *format_seed_statistics(
                measure_agreement(get_or_train_bundle(variant, seed), dataset) for seed in SEEDS
            ),
        )


def report_ellipse_metrics() -> None:
    """Report the same network on ELLIPSE, whose labels are from trained raters."""
    print_header("ELLIPSE validation split", *METRIC_LABELS.values())
    for variant in ELLIPSE_VARIANTS:
        print_row(
            variant,
            *format_seed_statistics(
                [get_or_train_bundle(variant, 0, "ellipse").manifest.metrics[0].values]
            ),
        )


def report_bundled_model() -> None:
    """Report the bundled weights' metrics with 95% intervals, and their sensitivity to input."""
    bundle, dataset = Bundle.find(MODEL_NAME), build_splits()["test"]
    print_header("The bundled model", "Essays", *METRIC_LABELS.values(), "MAE", "SMD")
    for title, metrics in evaluate_held_out(bundle).items():
        measures = (metrics.measures[name] for name in (*METRIC_LABELS, "mae", "smd"))
        print_row(
            title,
            metrics.essays,
            *(
                f"{measure.value:.2f} ({measure.low:.2f} to {measure.high:.2f})"
                for measure in measures
            ),
        )

    # The best essay on each held-out prompt serves as the model answer, and is not scored.
    prompts, quality = (
        group_prompts([essay.prompt for essay in dataset.essays]),
        np.nanmean(dataset.scores, 1),
    )
    best_indices = select_best_references(prompts, quality, np.arange(len(dataset)))
    answers = {
        index: reference_index
        for index, reference_index in enumerate(best_indices)
        if reference_index is not None
    }
    answers = {
        index: reference_index
        for index, reference_index in answers.items()
        if quality[reference_index] > quality[index]
    }
    subset, rng = dataset.take(answers), np.random.default_rng(0)

    def shuffle_sentences(text: str) -> str:
        normalized_text = normalize_text(text)
        return " ".join(
            normalized_text.clean[start:end]
            for start, end in rng.permutation(normalized_text.sentences)
        )

    changes = {
        "a model answer": [
            replace(dataset.essays[index], reference=dataset.essays[reference_index].text)
            for index, reference_index in answers.items()
        ],
        "no prompt": [replace(essay, prompt="") for essay in subset.essays],
        "shuffled sentences": [
            replace(essay, text=shuffle_sentences(essay.text)) for essay in subset.essays
        ],
    }
    predictor = LstmPredictor.of(bundle)
    baseline_estimates = predictor.predict(subset.essays)
    print_header(f"{len(subset)} held-out essays, given", "Mean absolute change in the estimate")
    for title, essays in changes.items():
        print_row(title, f"{np.abs(predictor.predict(essays) - baseline_estimates).mean():.3f}")
    overall_bands = [result.overall or 0 for result in score_essays(bundle, dataset.essays)]
    weights = [
        [token.weights["lexical_resource"] for token in predictor.attention(essay.text)]
        for essay in subset.essays
    ]
    top_attention = np.mean(
        [np.sort(essay_weights)[-len(essay_weights) // 10 :].sum() for essay_weights in weights]
    )
    print(f"\nOverall bands given on held-out prompts: {sorted(Counter(overall_bands).items())}")
    print(f"Lexical Resource's attention on an essay's most attended tenth: {top_attention:.2f}")


def evaluate_held_out(bundle: Bundle) -> dict[str, AgreementMetrics]:
    test_split, kaggle_split = build_splits()["test"], build_splits()["scored"]
    metrics = {
        "Model-labelled criteria, new prompts": evaluate(
            test_split, score_essays(bundle, test_split.essays)
        ).mean,
        "Kaggle overall bands, new prompts": evaluate(
            kaggle_split, score_essays(bundle, kaggle_split.essays)
        ).overall,
        "The same by word count alone": evaluate(
            kaggle_split, predict_from_length(kaggle_split.essays)
        ).overall,
    }
    return {
        title: agreement_metrics
        for title, agreement_metrics in metrics.items()
        if agreement_metrics
    }


def write_bundled_model() -> None:
    """Write scorer/bundled/ielts-lstm: seed 0 of `lstm-bundled`, with its card."""
    bundle = get_or_train_bundle("bundled", 0)
    criteria, bands, _ = metric_groups = [
        MetricGroup(
            title=f"{title}: {metrics.essays} essays",
            values={name: measure.value for name, measure in metrics.measures.items()},
        )
        for title, metrics in evaluate_held_out(bundle).items()
    ]
    manifest = bundle.manifest.model_copy(deep=True)
    manifest.name, manifest.metrics = MODEL_NAME, metric_groups[:2]
    manifest.rubric.label = "IELTS Writing Task 2 (research LSTM)"
    manifest.summary = (
        "A weak research model, not fit for grading: its agreement with overall bands is QWK "
        f"{bands.values['qwk']:.2f}, where 0.70 is the usual minimum. Use `ielts` instead."
    )
    manifest.notes = [
        "The criterion scores that it learnt from are model-labelled: a language model wrote them "
        "after being told the essay's band. No examiner gave them, nor those of the table's first "
        f"row, with which it reaches QWK {criteria.values['qwk']:.2f}.",
        "Who gave the Kaggle set's overall bands is not documented.",
        "Most of what it knows is an essay's length. A straight line on the word count reaches "
        f"QWK {metric_groups[2].values['qwk']:.2f} on the same overall bands.",
        "It gives nearly every essay a middle band, and it doesn't notice an essay that is off "
        "the topic or out of order.",
        "Its scores are estimates, and not official IELTS results.",
    ]
    manifest.data = [
        f"{len(build_splits()['training'])} essays of "
        f"`chillies/IELTS-writing-task-2-evaluation` on "
        "Hugging Face (licence not stated), of which those on a fifth of the prompts set the "
        "stopping point and the calibration. The bundle holds their vocabulary, and no essay.",
        "Measured also on `mazlumi/ielts-writing-scored-essays-dataset` on Kaggle (licence not "
        "stated).",
        "The design is from Mammadov and Sultanli, *Development of IELTS Essay Evaluation System "
        "with Deep Learning*. Synonyms for training came from `FacebookAI/roberta-base` (MIT).",
    ]
    (BUNDLED_DIRECTORY / MODEL_NAME).mkdir(exist_ok=True)
    shutil.copyfile(bundle.path / WEIGHTS_FILE, BUNDLED_DIRECTORY / MODEL_NAME / WEIGHTS_FILE)
    write_manifest(BUNDLED_DIRECTORY / MODEL_NAME, manifest)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def format_seed_statistics(
    runs: Iterable[dict[str, float]], names: Iterable[str] = METRIC_LABELS
) -> list[str]:
    """Format the mean and std over seeds. An undefined correlation counts as 0."""
    table = np.array([[run.get(name, 0) for name in names] for run in runs])
    return [
        f"{values.mean():z.3f}" + (f" ± {values.std(ddof=1):.3f}" if len(values) > 1 else "")
        for values in table.T
    ]


def main() -> None:
    part_functions = {
        "grid": report_grid_search,
        "validation": report_validation_metrics,
        "test": report_test_metrics,
        "ellipse": report_ellipse_metrics,
        "ship": write_bundled_model,
        "bundled": report_bundled_model,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=part_functions)
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for name in parser.parse_args().parts:
        part_functions[name]()


if __name__ == "__main__":
    main()
