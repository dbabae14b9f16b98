"""One attempt at a training run: load the examples, train, evaluate and store the candidate."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from django.db import transaction

from grading.reviews.labels import format_kind_counts
from grading.training import model_registry, runs, training_examples
from grading.training.checkpoints import CheckpointStore
from grading.training.comparison import ModelComparison
from grading.training.models import ModelVersion, Run
from grading.training.recipes import get_min_training_size, load_recipe_for_choice
from grading.training.training_examples import MIN_HELD_OUT, LabeledEssay
from scorer import fitting
from scorer.bundles import Bundle, MetricGroup, get_base_encoder, write_manifest
from scorer.datasets import Dataset, select_trainable
from scorer.errors import BundleError, DataError
from scorer.evaluation import Evaluation, evaluate, measure_qwk_difference
from scorer.grouping import group_by_shared_keys
from scorer.model import Model
from scorer.parts import extract_body
from scorer.progress import ProgressCallback, ProgressUpdate
from scorer.results import Result
from scorer.rubrics import Rubric
from scorer.training.embedding_cache import encode_texts
from worker.model_cache import WARMUP_ESSAY
lazy from scorer.training.train import train_bundle

AUTHOR_COLUMN = "__writer"


def execute_run(run: Run, checkpoint_store: CheckpointStore, progress: ProgressCallback) -> None:
    progress(ProgressUpdate("Gathering essays", 0, 1))
    examples = training_examples.load_run_examples(run)
    held_out_examples = [example for example in examples if example.held_out]
    train_examples = [example for example in examples if not example.held_out]
    if run.recipe:
        _train_candidate(run, train_examples, held_out_examples, checkpoint_store, progress)
    elif run.candidate:
        _evaluate_existing_candidate(run, run.candidate, held_out_examples, progress)
    else:
        raise DataError("The model that it was to compare has been deleted.")


def _train_candidate(
    run: Run,
    train_examples: Sequence[LabeledEssay],
    held_out_examples: Sequence[LabeledEssay],
    checkpoint_store: CheckpointStore,
    progress: ProgressCallback,
) -> None:
    sources = format_kind_counts(Counter(example.kind for example in train_examples))
    runs.append_log(
        run,
        f"{len(train_examples):,} essays to learn from, and {len(held_out_examples):,} held out.",
    )
    try:
        dataset = select_trainable(
            _build_dataset(run.rubric.spec, train_examples), get_min_training_size(run.recipe)
        )
    except DataError as error:
        held_out_note = (
            f"That leaves aside the {len(held_out_examples):,} essays held out for the comparison."
        )
        raise DataError(f"{error} {held_out_note}" if held_out_examples else str(error)) from error
    if len(held_out_examples) < MIN_HELD_OUT:
        raise DataError(
            f"A comparison needs {MIN_HELD_OUT} essays by students who aren't learnt from, and "
            f"only {len(held_out_examples)} can be held out. Add essays by more students."
        )
    if run.recipe == Run.Recipe.FIT:
        bundle = _fit_bundle(run, dataset, train_examples, checkpoint_store, progress)
    else:
        bundle = _train_bundle(run, dataset, checkpoint_store, progress)
    comparison = _compare_models(run, bundle, held_out_examples, len(dataset), progress)
    _write_model_card(bundle, comparison, f"{len(train_examples):,} scored essays: {sources}.")

    progress(ProgressUpdate("Storing the candidate", 0, 1))
    candidate = model_registry.build_model_version(run.rubric, bundle, ModelVersion.Origin.TRAINED)
    is_complete = len(training_examples.load_run_examples(run)) == len(train_examples) + len(
        held_out_examples
    )
    with model_registry.stage_bundle_file(candidate, bundle), transaction.atomic():
        if is_complete:
            runs.finish_run(
                run,
                candidate,
                comparison,
                {key for example in train_examples for key in example.keys},
            )
        else:
            runs.restart_runs(run.filter_claimed())


def _evaluate_existing_candidate(
    run: Run,
    candidate: ModelVersion,
    held_out_examples: Sequence[LabeledEssay],
    progress: ProgressCallback,
) -> None:
    comparison = None
    with model_registry.open_bundle(candidate.bundle) as bundle:
        if len(held_out_examples) >= MIN_HELD_OUT:
            comparison = _compare_models(run, bundle, held_out_examples, 0, progress)
        else:
            progress(ProgressUpdate("Loading the candidate", 0, 1))
            Model(bundle, feedback=False).score([WARMUP_ESSAY])
            runs.append_log(
                run, f"It works. Only {len(held_out_examples)} marked essays are new to it."
            )
    runs.finish_run(run, candidate, comparison, ())


def _build_dataset(rubric: Rubric, examples: Sequence[LabeledEssay]) -> Dataset:
    trait_names = [trait.name for trait in rubric.traits]
    scores = [[example.scores.get(name, np.nan) for name in trait_names] for example in examples]
    author_ids = (
        group_by_shared_keys([example.keys for example in examples]) if examples else np.empty(0)
    )
    group_values = [
        example.groups | {AUTHOR_COLUMN: str(author_id)}
        for example, author_id in zip(examples, author_ids, strict=True)
    ]
    score_matrix = np.array(scores, np.float32).reshape(-1, len(trait_names))
    return Dataset(rubric, [example.essay for example in examples], score_matrix, group_values)


def _fit_bundle(
    run: Run,
    dataset: Dataset,
    train_examples: Sequence[LabeledEssay],
    checkpoint_store: CheckpointStore,
    progress: ProgressCallback,
) -> Bundle:
    encoder = get_base_encoder()
    stored_vectors = training_examples.get_stored_vectors(run, encoder.fingerprint)
    vectors_by_id = {
        example.essay.id: stored_vectors[example.review]
        for example in train_examples
        if example.review in stored_vectors
    }
    unencoded_essays = [essay for essay in dataset.essays if essay.id not in vectors_by_id]
    new_vectors = encode_texts(
        encoder,
        [extract_body(essay) for essay in unencoded_essays],
        checkpoint_store.work_directory,
        progress,
    )
    for essay, vector in zip(unencoded_essays, new_vectors, strict=True):
        vectors_by_id[essay.id] = vector.astype("<f2").tobytes()
    progress(ProgressUpdate("Fitting", 0, 1))
    vectors = fitting.stack(vectors_by_id[essay.id] for essay in dataset.essays)
    fit = fitting.fit(
        dataset.rubric, vectors, dataset.scores, groups=dataset.get_column(AUTHOR_COLUMN)
    )
    return fit.write_bundle(checkpoint_store.root / "candidate")


def _train_bundle(
    run: Run, dataset: Dataset, checkpoint_store: CheckpointStore, progress: ProgressCallback
) -> Bundle:
    progress(ProgressUpdate("Loading the pretrained model", 0, 1))
    return train_bundle(
        dataset,
        load_recipe_for_choice(run.recipe),
        checkpoint_store.root / "candidate",
        group=AUTHOR_COLUMN,
        names=training_examples.get_personal_names(run),
        work_directory=checkpoint_store.work_directory,
        progress=progress,
    )


def _compare_models(
    run: Run,
    bundle: Bundle,
    held_out_examples: Sequence[LabeledEssay],
    training_count: int,
    progress: ProgressCallback,
) -> ModelComparison:
    dataset = _build_dataset(run.rubric.spec, held_out_examples)
    keys = {key for example in held_out_examples for key in example.keys}
    results = _score_dataset(
        bundle, dataset, "Scoring held-out essays with the candidate", progress
    )
    comparison = ModelComparison(
        trained_on=training_count,
        students=len(set(dataset.get_column(AUTHOR_COLUMN))),
        kinds=Counter(example.kind for example in held_out_examples),
        candidate=_evaluate_results(dataset, results),
        active=None,
        has_upload=any(
            version and version.origin == ModelVersion.Origin.UPLOADED
            for version in (run.candidate, run.baseline)
        ),
    )
    if not keys.isdisjoint(training_examples.get_bundled_training_digests(run)):
        comparison.caveat = (
            "The bundled weights learnt from these public essays, so the figures overrate any "
            "model that rests on them."
        )
    if run.baseline is None or run.baseline == run.candidate:
        return comparison
    if not keys.isdisjoint(training_examples.get_training_digests(run.baseline)):
        comparison.caveat = (
            "It couldn't be compared with the active model, which learnt from nearly all of "
            "these essays or their writers. Add essays that are new to both."
        )
        return comparison
    try:
        with model_registry.open_bundle(run.baseline.bundle) as active_bundle:
            stage = "Scoring held-out essays with the active model"
            active_results = _score_dataset(active_bundle, dataset, stage, progress)
        comparison.active = _evaluate_results(dataset, active_results)
        comparison.qwk_difference = measure_qwk_difference(dataset, results, active_results)
    except BundleError as error:  # A broken active model must not block its replacement.
        comparison.caveat = f"It couldn't be compared with the active model. {error}"
    return comparison


def _score_dataset(
    bundle: Bundle, dataset: Dataset, stage: str, progress: ProgressCallback
) -> list[Result]:
    progress(ProgressUpdate(stage, 0, len(dataset)))
    results = []
    for result in Model(bundle, feedback=False).stream(dataset.essays):
        results.append(result)
        progress(ProgressUpdate(stage, len(results), len(dataset)))
    return results


def _evaluate_results(dataset: Dataset, results: Sequence[Result]) -> Evaluation:
    columns = sorted(
        {key for group_values in dataset.cells for key in group_values} - {AUTHOR_COLUMN}
    )
    groups = [key for key in columns if len(set(dataset.get_column(key)) - {""}) > 1]
    return evaluate(dataset, results, groups=groups)


def _write_model_card(bundle: Bundle, comparison: ModelComparison, data_description: str) -> None:
    manifest = bundle.manifest
    title = f"{comparison.candidate.compared:,} held-out essays: {comparison.label_sources}"
    values = {name: measure.value for name, measure in comparison.measures.items()}
    manifest.metrics.insert(0, MetricGroup(title=title, values=values))
    manifest.summary, manifest.data = comparison.summary, [data_description, *manifest.data[1:]]
    if not manifest.terms:
        encoder_terms = (
            f"{manifest.encoder.name}, under its own licence, and " if manifest.encoder else ""
        )
        manifest.terms = f"It rests on {encoder_terms}the essays that it was given."
    write_manifest(bundle.path, manifest)
