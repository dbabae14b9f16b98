"""Standard acceptance thresholds for automated scoring, following ETS's RSMTool."""

from collections.abc import Iterator

from scorer.evaluation.metrics import METRIC_LABELS
from scorer.evaluation.results import Evaluation, Measures, ThresholdCheck

MIN_AGREEMENT = 0.70
MAX_AGREEMENT_DEGRADATION = 0.10
MAX_SMD = 0.15
MAX_GROUP_SMD = 0.10
MIN_GROUP = 100
"""The minimum size of a checked group. In smaller ones, sampling error often exceeds the limit."""

_AGREEMENT_METRICS = ("qwk", "pearson")


def check_thresholds(evaluation: Evaluation) -> Iterator[ThresholdCheck]:
    for scale_metrics in evaluation.scales:
        for name in _AGREEMENT_METRICS:
            yield _check_minimum(MIN_AGREEMENT, scale_metrics.label, scale_metrics.measures, name)
        yield _check_smd(MAX_SMD, scale_metrics.label, scale_metrics.measures)
    for rater_metrics in evaluation.raters:
        subject = f"{rater_metrics.label}, model less raters"
        for name in _AGREEMENT_METRICS:
            yield _check_minimum(-MAX_AGREEMENT_DEGRADATION, subject, rater_metrics.change, name)
    for group in evaluation.groups:
        if group.essays >= MIN_GROUP:
            yield _check_smd(MAX_GROUP_SMD, f"{group.column}: {group.value}", group.measures)


def _check_minimum(limit: float, subject: str, measures: Measures, name: str) -> ThresholdCheck:
    """Check that metric `name` is at least `limit`. An undefined metric fails."""
    value = measures[name].value if name in measures else None
    has_passed = value is not None and value >= limit
    return ThresholdCheck(
        subject=subject,
        measure=METRIC_LABELS[name],
        value=value,
        limit=f"at least {limit:.2f}",
        passed=has_passed,
    )


def _check_smd(limit: float, subject: str, measures: Measures) -> ThresholdCheck:
    value = measures["smd"].value if "smd" in measures else None
    has_passed = value is not None and abs(value) <= limit
    return ThresholdCheck(
        subject=subject, measure="SMD", value=value, limit=f"within {limit:.2f}", passed=has_passed
    )
