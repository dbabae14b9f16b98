"""Admin forms for training runs, table uploads and bundle uploads."""

from typing import Any

from django import forms
from django.db.models import Count
from django.http import QueryDict
from django.utils.html import format_html

from grading.assignments.models import Rubric
from grading.courses.models import Course, StagedTable
from grading.courses.tables.forms import TableOptionsForm
from grading.reviews.labels import KINDS
from grading.training import recipes
from grading.training.datasets import build_roles, delete_sources
from grading.training.model_registry import get_equivalent_rubrics
from grading.training.models import Run, Table
from grading.training.runs import start_run
from grading.training.training_examples import get_rubric_labels
from scorer.documents import TABLE_SUFFIXES

_DATE_WIDGET = forms.DateInput(attrs={"type": "date"})


class _RubricField(forms.ModelChoiceField[Rubric]):
    def __init__(self) -> None:
        rubrics = Rubric.objects.filter(retired=False).select_related("owner").order_by("pk")
        super().__init__(rubrics, empty_label="Choose a rubric")

    def label_from_instance(self, obj: Rubric) -> str:
        return f"{obj} ({obj.owner})" if obj.owner else str(obj)


class _TablesField(forms.ModelMultipleChoiceField[Table]):
    widget = forms.CheckboxSelectMultiple

    def label_from_instance(self, obj: Table) -> str:
        return f"{obj}: {obj.essays:,} essays{'' if obj.is_ready else ', with problems to settle'}"


class RubricForm(forms.Form):
    rubric = _RubricField()


class TableForm(RubricForm):
    file = forms.FileField(
        label="Table", widget=forms.FileInput(attrs={"accept": ",".join(TABLE_SUFFIXES)})
    )
    student_column = forms.CharField(
        required=False,
        max_length=255,
        help_text="Who wrote each essay, so that nobody is both learnt from and tested on. "
        "Leave it empty to have it found. You can change it after the upload.",
    )
    group_columns = forms.CharField(
        required=False,
        max_length=1_000,
        help_text="Columns to check fairness by, with commas between them. They are never learnt "
        "from. Leave it empty for those with a usual name, such as gender or first_language.",
    )

    def clean_group_columns(self) -> list[str]:
        return str(self.cleaned_data["group_columns"]).split(",")


class TableColumnsForm(TableOptionsForm):
    def __init__(
        self, data: QueryDict | None, staged_table: StagedTable, rubric: Rubric, group_columns: str
    ) -> None:
        super().__init__(data, staged_table, build_roles(rubric))
        self.fields["group_columns"] = forms.CharField(
            label="Fairness columns, with commas between them",
            required=False,
            max_length=1_000,
            initial=group_columns,
        )


class BundleForm(RubricForm):
    file = forms.FileField(label="Bundle", widget=forms.FileInput(attrs={"accept": ".zip"}))


class RunForm(forms.Form):
    """Selects a run's recipe and data. The recipe field is omitted if the run has a candidate."""

    recipe = forms.ChoiceField(
        widget=forms.RadioSelect,
        initial=Run.Recipe.FIT,
        choices=[
            (
                choice,
                format_html(
                    '{} <span class="hint">{}</span>', choice.label, recipes.RECIPE_HINTS[choice]
                ),
            )
            for choice in Run.Recipe
        ],
    )
    tables = _TablesField(Table.objects.none(), label="Uploaded tables", required=False)
    kinds = forms.MultipleChoiceField(
        label="Teachers' reviews",
        widget=forms.CheckboxSelectMultiple,
        required=False,
        initial=list(KINDS),
        help_text="Scores that were released in bulk, or accepted unopened, are never used.",
    )
    courses = forms.ModelMultipleChoiceField(
        Course.objects.none(),
        label="Only reviews from these courses",
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Tick none for all of them. Excluded courses and students are always left out.",
    )
    since = forms.DateField(label="Only reviews made from", widget=_DATE_WIDGET, required=False)
    until = forms.DateField(label="Only reviews made up to", widget=_DATE_WIDGET, required=False)

    def __init__(self, run: Run, data: QueryDict | None, initial: QueryDict | None = None) -> None:
        super().__init__(data, initial={"tables": initial.getlist("tables") if initial else []})
        self.run = run
        fields: dict[str, Any] = self.fields
        labels = get_rubric_labels(run.rubric)
        counts = dict(labels.values_list("kind").annotate(Count("pk")))
        fields["kinds"].choices = [
            (kind, f"{label.capitalize()}: {counts.get(kind, 0):,} essays")
            for kind, label in KINDS.items()
        ]
        courses = Course.objects.filter(pk__in=labels.values("submission__assignment__course"))
        fields["courses"].queryset = courses.order_by("title")
        fields["tables"].queryset = Table.objects.filter(
            rubric__in=get_equivalent_rubrics(run.rubric)
        ).defer("problems")
        if not fields["tables"].queryset.exists():
            fields["tables"].help_text = "There are none for this rubric yet."
        if run.candidate:
            del fields["recipe"]

    def enqueue_run(self, admin: Any) -> Run:
        run, cleaned_data = self.run, self.cleaned_data
        run.author, run.recipe, run.kinds = (
            admin,
            cleaned_data.get("recipe", ""),
            cleaned_data["kinds"],
        )
        run.courses = [course.pk for course in cleaned_data["courses"]]
        run.since, run.until = cleaned_data["since"], cleaned_data["until"]
        run = start_run(run, tables := list(cleaned_data["tables"]))
        delete_sources(tables)
        return run
