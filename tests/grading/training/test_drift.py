"""Tests of monthly agreement metrics and drift warnings."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from sklearn.metrics import cohen_kappa_score

from grading.reviews.bulk_release import release_in_bulk
from grading.reviews.models import Review
from grading.reviews.services import save_review
from grading.submissions.models import Result
from grading.training import drift
from tests.grading.reviews.factories import create_submission
from tests.grading.training.factories import get_admin_url

MODEL_SCORES = [2, 3, 4] * 4


@pytest.fixture
def create_reviews(assignment, teacher):
    def create_batch(teacher_scores, days_ago=0, kind="edited", version="test-version"):
        offset = Review.objects.count()
        essays = [
            create_submission(assignment, f"w{offset + index}", score)
            for index, score in enumerate(MODEL_SCORES)
        ]
        for essay, score in zip(essays, teacher_scores, strict=True):
            save_review(essay, teacher, scores=dict.fromkeys(assignment.rubric.scales, score))
        created_at = timezone.now() - timedelta(days=days_ago)
        Review.objects.filter(submission__in=essays).update(created_at=created_at, kind=kind)
        Result.objects.filter(submission__in=essays).update(model_version=version)

    return create_batch


def test_drift_metrics_are_grouped_by_model_and_visibility(create_reviews, assignment, teacher):
    teacher_scores = [2, 2, 4, 3, 3, 3] * 2
    create_reviews(teacher_scores, kind="blind")
    create_reviews(MODEL_SCORES, kind="accepted")
    create_reviews(teacher_scores, days_ago=70, version="older")
    bulk_submission = create_submission(assignment, "unread")
    release_in_bulk(assignment, teacher, {bulk_submission.pk: bulk_submission.revision})

    newer_history, older_history = drift.compute_drift_histories(assignment.rubric)
    ((_, (blind_metrics, visible_metrics)),) = newer_history.months
    assert blind_metrics.qwk == pytest.approx(
        cohen_kappa_score(teacher_scores, MODEL_SCORES, weights="quadratic")
    )
    assert (blind_metrics.label_sources, blind_metrics.mean_difference) == (
        "12 marked with suggested scores hidden",
        pytest.approx(1 / 6),
    )
    assert (visible_metrics.label_sources, visible_metrics.qwk) == (
        "12 accepted after being opened",
        1,
    )
    assert older_history.name == "Version older" and not newer_history.warnings


def test_agreement_page_qwk_drop_shows_warning(
    create_reviews, assignment, admin_client, monkeypatch
):
    monkeypatch.setattr(drift, "MIN_ESSAYS_FOR_WARNING", 12)

    def get_page_and_query_count():
        with CaptureQueriesContext(connection) as queries:
            return admin_client.get(get_admin_url(assignment.rubric, "agreement")).text, len(
                queries
            )

    get_page_and_query_count()
    create_reviews(MODEL_SCORES, days_ago=70, kind="blind")
    page_before_drop, queries = get_page_and_query_count()
    create_reviews(MODEL_SCORES[::-1], kind="blind")
    page_after_drop, final_query_count = get_page_and_query_count()
    assert (
        "has fallen" not in page_before_drop
        and "scores hidden has fallen: QWK -1.00" in page_after_drop
    )
    assert final_query_count == queries
