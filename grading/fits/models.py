import json
from functools import cached_property

from django.conf import settings
from django.db import models

from grading.assignments.models import Assignment, Rubric
from grading.core.models import AppendOnlyModel
from grading.core.strings import hash_text
from grading.fits.metrics import FitReport
from grading.jobs.models import Job
from scorer.bundles import get_base_encoder


class FittedModel(AppendOnlyModel):
    """A model fitted to one teacher's reviews. It is deleted when no assignment uses it."""

    teacher = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="+")
    footing = models.CharField(max_length=64, help_text="A hash of the encoder and the rubric.")
    labels = models.JSONField(help_text="By submission id, a digest of its label.")
    data = models.BinaryField(help_text="A `scorer.fitting.Fit`. Empty if none could be made.")
    findings = models.JSONField()

    class Meta(AppendOnlyModel.Meta):
        db_table = "fits_fit"

    def __str__(self) -> str:
        return f"Fit {self.pk}"

    @cached_property
    def report(self) -> FitReport:
        return FitReport.model_validate(self.findings)


def compute_config_fingerprint(rubric: Rubric) -> str:
    """Return a hash of `rubric` and the base encoder. A fit with another hash is stale."""
    return hash_text(get_base_encoder().fingerprint + json.dumps(rubric.definition, sort_keys=True))


class FitConfiguration(models.Model):
    """The teacher whose labels an assignment uses, and the fit that makes its predictions."""

    assignment = models.OneToOneField(
        Assignment, models.CASCADE, primary_key=True, related_name="learning"
    )
    wanted = models.BooleanField(null=True, help_text="A teacher's choice. Null: the default.")
    chosen_at = models.DateTimeField(null=True, help_text="Null if the choice was carried over.")
    teacher = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    fit = models.ForeignKey(FittedModel, models.SET_NULL, null=True, related_name="uses")

    class Meta:
        db_table = "fits_learning"

    def __str__(self) -> str:
        return f"Learning {self.pk}"

    @property
    def is_requested(self) -> bool:
        """The teacher's setting. It defaults to `False` for a built-in rubric with a model."""
        assignment = self.assignment
        is_enabled_by_default = assignment.rubric.owner_id is not None or not assignment.has_model
        return is_enabled_by_default if self.wanted is None else self.wanted

    @property
    def is_on(self) -> bool:
        """Whether fitting is enabled.

        Never for practice feedback, where scores would change after students had read them.
        """
        assignment = self.assignment
        return self.is_requested and not (assignment.gives_practice_feedback or assignment.archived)


class RefitJob(Job):
    """A request to update an assignment's fit and predictions. It is deleted on completion."""

    queue = "fitting"
    task = "traitmark.refit"

    class Cause(models.IntegerChoices):
        """The trigger of the refit. The value is also the job's priority."""

        MAINTENANCE = 0
        ESSAYS_ENCODED = 1
        TEACHER = 2

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="+")

    class Meta(Job.Meta):
        db_table = "fits_refit"
