"""Agreement between model scores and human scores. See docs/scorer.md.

The functions take results rather than a model and need only NumPy, so a web process can use them.
"""

from scorer.evaluation.evaluator import evaluate, measure_qwk_difference
from scorer.evaluation.metrics import FloatArray, build_overall_scale, compute_qwk
from scorer.evaluation.report import html_report, load_report_styles
from scorer.evaluation.results import Evaluation, Measures, MetricEstimate, ThresholdCheck
from scorer.evaluation.thresholds import MAX_GROUP_SMD, MIN_AGREEMENT, MIN_GROUP

__all__ = [
    "MAX_GROUP_SMD",
    "MIN_AGREEMENT",
    "MIN_GROUP",
    "Evaluation",
    "FloatArray",
    "Measures",
    "MetricEstimate",
    "ThresholdCheck",
    "build_overall_scale",
    "compute_qwk",
    "evaluate",
    "html_report",
    "load_report_styles",
    "measure_qwk_difference",
]
