"""Synthetic essays whose vectors encode a known quality, for the real fit to recover."""

import itertools

import numpy as np
from django.db.models.functions import Now

from grading.assignments.rubrics.services import create_rubric
from grading.fits.models import RefitJob
from grading.fits.presenters import FitStatusPresenter
from grading.reviews.services import save_review
from grading.scoring.services import claim_batch, get_next_bundle, store_results
from grading.submissions.services import submit_essay
from scorer.bundles import Bundle, get_base_encoder, get_bundled_encoder
from scorer.encoder.pooling import get_feature_slices
from scorer.results import Vector
from tests.grading.reviews.factories import create_assignment
from tests.support.fixtures import ESSAY, build_scorer_result, create_user
from worker.tasks.fitting import process_next_refit

TRAITS = [{"name": "ideas", "min": 1, "max": 5}, {"name": "voice", "min": 0, "max": 40}]
_student_counter = itertools.count()


def create_custom_assignment(course, teacher):
    return create_assignment(
        course, "A story", rubric=create_rubric(teacher, build_rubric_definition())
    )


def build_rubric_definition(traits=TRAITS, label="Story"):
    return {"label": label, "traits": traits}


def submit_essays(assignment, count):
    """Return `count` queued submissions. Any few consecutive ones span the range of quality."""
    essays = []
    for index in range(count):
        student = create_user(f"writer-{next(_student_counter)}", assignment.course, "student")
        words = " ".join(f"{student.username}x{word}" for word in range(12))
        quality = (index * 0.618034 + 0.1) % 1
        essays.append(submit_essay(assignment, student, f"{ESSAY[:25]} {words} {quality:.3f}"))
    return essays


def create_encoded_essays(assignment, count):
    essays = submit_essays(assignment, count)
    run_workers_until_idle()
    return refresh_essays(essays)


def get_quality(essay):
    """Return the quality encoded in `essay.text`, from 0 to 1."""
    return float(essay.text.split()[-1])


def build_vector(essay):
    encoder, width = get_base_encoder(), len(Bundle.find("ellipse").weights["centre"])
    feature_slices = get_feature_slices(get_bundled_encoder().spec, width)
    if not encoder.spec.tagger:
        width = feature_slices["errors"].start
    noise = np.random.default_rng(round(get_quality(essay) * 1000)).normal(size=width)
    direction = np.random.default_rng(0).normal(size=width)
    vector = 0.05 * (noise + 3 * direction * get_quality(essay))
    vector[feature_slices["counts"]] += 3 * get_quality(essay)
    return Vector(encoder=encoder.fingerprint, data=vector.astype(np.float16).tobytes())


def encode_queued_essays():
    """Simulate the scoring worker and return the result count. A rubric's model always scores 3."""
    encoded_count = 0
    while (bundle := get_next_bundle()) is not None:
        jobs, results = claim_batch(bundle), []
        for job in jobs:
            result = build_scorer_result(job.submission, flagged=False)
            result.vector = build_vector(job.submission)
            if not bundle:
                result.model, result.overall, result.traits = "reader", None, {}
                result.next_steps = []
            results.append(result)
        encoded_count += len(store_results(jobs, results, "test-version"))
    return encoded_count


def run_workers_until_idle():
    """Run scoring and refit jobs until none remain, and return the number of essays encoded."""
    encoded_count = 0
    for _ in range(10):
        encoded_count += encode_queued_essays()
        if not RefitJob.objects.exists():
            return encoded_count
        RefitJob.objects.update(next_try_at=Now())
        while process_next_refit():
            pass
    raise AssertionError(
        f"Refit jobs remain after 10 rounds: {[*RefitJob.objects.values('state', 'error')]}"
    )


def compute_true_scores(essay):
    quality, traits = get_quality(essay), essay.assignment.spec.traits
    return {
        trait.name: trait.round_to_scale(trait.min + quality * (trait.max - trait.min))
        for trait in traits
    }


def label_essays(essays, teacher, get_scores=compute_true_scores):
    for essay in essays:
        save_review(essay, teacher, scores=get_scores(essay))
    run_workers_until_idle()


def refresh_essays(essays):
    for essay in essays:
        essay.refresh_from_db()
    return essays


def get_predicted_scores(essay):
    essay.refresh_from_db()
    return {name: trait["score"] for name, trait in essay.result.traits.items()}


def get_fit_status(assignment, teacher):
    assignment.refresh_from_db()
    return FitStatusPresenter(assignment, teacher)
