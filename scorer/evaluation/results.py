"""JSON-serializable evaluation results."""

from pydantic import BaseModel


class MetricEstimate(BaseModel):
    """A metric's value and its 95% bootstrap confidence interval, if any."""

    value: float
    low: float | None = None
    high: float | None = None


Measures = dict[str, MetricEstimate]
"""Estimates by metric name. Undefined metrics (correlation with a constant) are omitted."""


class AgreementMetrics(BaseModel):
    """Model-human agreement on one trait, on the overall score, or averaged over traits."""

    name: str
    label: str
    essays: int
    measures: Measures
    counts: list[tuple[float, float, int]] = []
    """Confusion matrix entries: (human score, model score, essay count)."""


class SubgroupMetrics(BaseModel):
    column: str
    value: str
    essays: int
    measures: Measures
    """Means over traits, or the overall score's metrics if no trait has human scores."""
    smd_by_trait: dict[str, float]


class InterRaterMetrics(BaseModel):
    """Human-human and model-human agreement on the same essays."""

    label: str
    columns: tuple[str, str]
    essays: int
    """The number of essays with both raters' scores."""
    human: Measures
    model: Measures
    """The model's agreement, averaged over the two raters."""
    change: Measures
    """`model` minus `human`."""
    prmse: MetricEstimate | None


class ThresholdCheck(BaseModel):
    """The result of comparing one metric with its threshold for operational use."""

    subject: str
    measure: str
    value: float | None
    limit: str
    passed: bool


class UnscoredEssay(BaseModel):
    id: str
    code: str
    message: str


class Evaluation(BaseModel):
    model: str
    rubric: str
    essays: int
    """The total essay count: compared, unscored and unlabeled."""
    compared: int
    unscored: list[UnscoredEssay]
    unlabelled: int
    """The number of scored essays that have no human score."""
    resamples: int
    traits: list[AgreementMetrics]
    mean: AgreementMetrics | None
    overall: AgreementMetrics | None
    overall_column: str | None
    """`None` if the human overall score was derived from the trait scores."""
    groups: list[SubgroupMetrics]
    raters: list[InterRaterMetrics]
    checks: list[ThresholdCheck] = []

    @property
    def scales(self) -> list[AgreementMetrics]:
        """The metrics of each trait, followed by those of the overall score."""
        return [*self.traits, *filter(None, [self.overall])]

    @property
    def rows(self) -> list[AgreementMetrics]:
        return [*self.traits, *filter(None, [self.mean, self.overall])]

    @property
    def missed(self) -> list[ThresholdCheck]:
        return [check for check in self.checks if not check.passed]
