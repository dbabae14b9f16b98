"""Measures `ellipse`, as bundled and as trained on only the paper's training split."""

from benchmarks import corpora
from benchmarks.accuracy.bench import (
    ELLIPSE_CITATION,
    ENCODER_CITATION,
    AccuracyHarness,
    report_metrics,
)
from scorer.bundles import Bundle, MetricGroup
from scorer.datasets import Dataset
from scorer.evaluation import evaluate

GROUP_COLUMNS = ("gender", "grade", "race_ethnicity", "SES")
MIN_GROUP_SIZE = 100


def run_ellipse(harness: AccuracyHarness) -> None:
    test_split, extra_split = corpora.load_ellipse("test"), corpora.load_ellipse("extra")
    bundled_model = harness.get_bundled_model("ellipse", corpora.load_ellipse("train", "extra"))
    paper_split_model = harness.train_bundle(corpora.load_ellipse("train"))
    metric_groups = [
        _evaluate_bundle(harness, bundled_model, test_split, "The MTAA paper's 783 test essays"),
        _evaluate_bundle(
            harness,
            paper_split_model,
            test_split,
            "The same, trained on the paper's 3,128 essays alone",
        ),
    ]
    _evaluate_bundle(
        harness, paper_split_model, extra_split, "That model on the 1,560 extra essays"
    )
    evaluation = evaluate(
        extra_split, harness.score_dataset(paper_split_model, extra_split), groups=GROUP_COLUMNS
    )
    groups = [group for group in evaluation.groups if group.essays >= MIN_GROUP_SIZE]
    for group in groups:
        smd = group.measures["smd"]
        values = {"smd": smd.value, "low": smd.low, "high": smd.high}
        values["dsm"] = group.measures["dsm"].value
        report_metrics(f"{group.column} {group.value} ({group.essays})", values)
    max_smd = max(abs(group.measures["smd"].value) for group in groups)

    bundled_metrics = metric_groups[0].values
    harness.write_card(
        bundled_model,
        metrics=metric_groups,
        summary=(
            f"On essays it hadn't seen, a trait's score was within half a point of trained raters' "
            f"{bundled_metrics['adjacent']:.0%} of the time (QWK {bundled_metrics['qwk']:.2f})."
        ),
        data=[
            f"Heads: 4,688 essays of {ELLIPSE_CITATION}, scored by its trained raters.",
            ENCODER_CITATION,
        ],
        notes=[
            "Its essays are by learners of English in US grades 8 to 12. It is untested on others.",
            "The test essays answer the same prompts as the training essays.",
            "By gender, grade, ethnicity and economic status, the widest gap between its scores "
            f"and the raters' in a group of {MIN_GROUP_SIZE} or more was {max_smd:.2f} standard "
            "deviations, measured with heads that hadn't seen those essays.",
        ],
    )


def _evaluate_bundle(
    harness: AccuracyHarness, bundle: Bundle, dataset: Dataset, title: str
) -> MetricGroup:
    evaluation = evaluate(dataset, harness.score_dataset(bundle, dataset))
    assert evaluation.mean
    metric_group = report_metrics(
        title, {name: measure.value for name, measure in evaluation.mean.measures.items()}
    )
    for name in ("rmse", "qwk"):
        mean = evaluation.mean.measures[name]
        by_trait = {trait.name: trait.measures[name].value for trait in evaluation.traits}
        report_metrics(f"  {name}, 95% interval {mean.low:.3f} to {mean.high:.3f}", by_trait)
    return metric_group
