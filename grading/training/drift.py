"""Monthly agreement between each model's scores and teachers' scores.

Blind reviews are reported separately, because a visible score anchors the teacher.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Self

import numpy as np
from django.db.models import Q
from django.db.models.functions import Mod
from django.utils import timezone
from django.utils.text import capfirst

from grading.assignments.models import Rubric
from grading.reviews.labels import format_kind_counts, get_human_reviews
from grading.reviews.models import Review
from grading.training.charts import Chart, build_line_chart
from grading.training.models import ModelVersion
from scorer.evaluation import FloatArray, compute_qwk

WINDOW_DAYS = 365
MAX_SAMPLE_SIZE = 1_500
"""The limit for blind reviews and for other reviews. Above it, essays are sampled evenly."""
MIN_ESSAYS = 10
"""The minimum number of reviews in a month for its metrics to be computed."""
MIN_ESSAYS_FOR_WARNING = 30
QWK_DROP_THRESHOLD = 0.10
FITTED_VERSION_KEY = ""
"""The key that groups all versions of teachers' fitted models."""
VISIBILITY_LABELS = {True: "with suggested scores hidden", False: "with suggested scores in view"}


@dataclass(frozen=True)
class _ScorePair:
    month: date
    kind: str
    teacher_scores: list[float]
    model_scores: list[float]


@dataclass(frozen=True)
class DriftMetrics:
    """Agreement metrics, averaged over the traits."""

    essays: int
    label_sources: str
    qwk: float | None
    mean_difference: float | None
    """The model's score minus the teacher's, in points."""

    @classmethod
    def from_pairs(cls, pairs: Sequence[_ScorePair]) -> Self:
        label_sources = format_kind_counts(Counter(pair.kind for pair in pairs))
        if len(pairs) < MIN_ESSAYS:
            return cls(len(pairs), label_sources, None, None)
        teacher_scores = np.array([pair.teacher_scores for pair in pairs])
        model_scores = np.array([pair.model_scores for pair in pairs])
        has_both_scores = ~np.isnan(teacher_scores - model_scores)
        columns = zip(teacher_scores.T, model_scores.T, has_both_scores.T, strict=True)
        kappas = [
            compute_qwk(y_true[is_present], y_pred[is_present])
            for y_true, y_pred, is_present in columns
            if is_present.sum() >= MIN_ESSAYS
        ]
        return cls(
            len(pairs),
            label_sources,
            _compute_nanmean(np.array(kappas)),
            _compute_nanmean(model_scores - teacher_scores),
        )


@dataclass(frozen=True)
class ModelDriftHistory:
    """One model's monthly metrics and drift warnings."""

    name: str
    version: ModelVersion | None
    months: list[tuple[date, list[DriftMetrics]]]
    """Newest first, with metrics in the order of `VISIBILITY_LABELS`."""
    warnings: list[str]
    is_sample: bool

    @property
    def chart(self) -> Chart | None:
        series = {
            label: [
                (month.toordinal(), y)
                for month, month_metrics in self.months
                if (y := month_metrics[index].qwk) is not None
            ]
            for index, label in enumerate(VISIBILITY_LABELS.values())
        }
        if not any(series.values()):
            return None
        return build_line_chart(
            "QWK", series, lambda x: f"{date.fromordinal(int(x)):%b %Y}", (0, 1)
        )


def compute_drift_histories(rubric: Rubric) -> list[ModelDriftHistory]:
    """Return a history for each model reviewed within `WINDOW_DAYS`, most recent first."""
    pairs_by_version: defaultdict[str, list[_ScorePair]] = defaultdict(list)
    recent_reviews = get_human_reviews().filter(
        submission__assignment__rubric=rubric,
        result__isnull=False,
        created_at__gte=timezone.now() - timedelta(days=WINDOW_DAYS),
    )
    trait_names, time_zone, is_sample = list(rubric.scales), timezone.get_current_timezone(), False
    for kind_filter in (Q(kind=Review.Kind.BLIND), ~Q(kind=Review.Kind.BLIND)):
        stride = max(math.ceil(recent_reviews.filter(kind_filter).count() / MAX_SAMPLE_SIZE), 1)
        is_sample |= stride > 1
        sample = (
            recent_reviews.filter(kind_filter)
            .alias(remainder=Mod("submission_id", stride))
            .filter(remainder=0)
        )
        for created_at, kind, review_traits, result_traits, version, job in sample.values_list(
            "created_at", "kind", "traits", "result__traits", "result__model_version", "result__job"
        ):
            if result_traits:
                month = created_at.astimezone(time_zone).date().replace(day=1)
                pair = _ScorePair(
                    month,
                    kind,
                    _extract_scores(review_traits, trait_names),
                    _extract_scores(result_traits, trait_names),
                )
                pairs_by_version[version if job else FITTED_VERSION_KEY].append(pair)
    versions_by_hash = {
        model_version.version: model_version for model_version in rubric.versions.defer("manifest")
    }
    histories = [
        _build_history(name, versions_by_hash.get(name), pairs, is_sample)
        for name, pairs in pairs_by_version.items()
    ]
    return sorted(histories, key=lambda history: history.months[0][0], reverse=True)


def _extract_scores(traits: dict[str, Any], names: Sequence[str]) -> list[float]:
    return [traits[name]["score"] if name in traits else math.nan for name in names]


def _build_history(
    name: str, version: ModelVersion | None, pairs: list[_ScorePair], is_sample: bool
) -> ModelDriftHistory:
    pairs_by_group: defaultdict[tuple[date, bool], list[_ScorePair]] = defaultdict(list)
    for pair in pairs:
        pairs_by_group[pair.month, pair.kind == Review.Kind.BLIND].append(pair)
    months = sorted({month for month, _ in pairs_by_group}, reverse=True)
    fallback_name = (
        "Teachers' own fitted models" if name == FITTED_VERSION_KEY else f"Version {name}"
    )
    return ModelDriftHistory(
        name=capfirst(version.display_name) if version else fallback_name,
        version=version,
        months=[
            (
                month,
                [
                    DriftMetrics.from_pairs(pairs_by_group[month, is_blind])
                    for is_blind in VISIBILITY_LABELS
                ],
            )
            for month in months
        ],
        warnings=[
            warning
            for is_blind in VISIBILITY_LABELS
            for warning in _generate_drift_warnings(
                [pairs_by_group[month, is_blind] for month in months], is_blind
            )
        ],
        is_sample=is_sample,
    )


def _generate_drift_warnings(months: list[list[_ScorePair]], is_blind: bool) -> Iterator[str]:
    """Yield a warning if QWK in the newest months is below that of all earlier months.

    The drop must exceed `QWK_DROP_THRESHOLD`.
    """
    recent_pairs: list[_ScorePair] = []
    while months and len(recent_pairs) < MIN_ESSAYS_FOR_WARNING:
        recent_pairs += months.pop(0)
    recent_metrics, earlier_metrics = (
        DriftMetrics.from_pairs(recent_pairs),
        DriftMetrics.from_pairs([pair for month in months for pair in month]),
    )
    if (
        earlier_metrics.essays < MIN_ESSAYS_FOR_WARNING
        or recent_metrics.qwk is None
        or earlier_metrics.qwk is None
    ):
        return
    if recent_metrics.qwk < earlier_metrics.qwk - QWK_DROP_THRESHOLD:
        yield (
            f"Agreement with reviews {VISIBILITY_LABELS[is_blind]} has fallen: "
            f"QWK {recent_metrics.qwk:.2f} since "
            f"{recent_pairs[-1].month:%b %Y} began, against {earlier_metrics.qwk:.2f} before."
        )


def _compute_nanmean(values: FloatArray) -> float | None:
    present_values = values[~np.isnan(values)]
    return float(present_values.mean()) if present_values.size else None
