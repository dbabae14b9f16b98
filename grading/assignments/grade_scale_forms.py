"""The part of the assignment form that depends on the rubric: weights and the grade table."""

from typing import Any

from django import forms

from grading.assignments import grade_calculation
from grading.assignments.models import Assignment
from grading.assignments.validators import MAX_LABEL_LENGTH, MAX_WEIGHT
from grading.core.fields import NumberField
from grading.core.strings import hash_text

EXTRA_ROW_COUNT = 1
_COLUMNS = {"score": "Overall score from", "percent": "Percent of the points", "label": "Label"}


class GradeScaleFieldSet:
    """Adds weight and grade table fields to `form`, initialized from `initial_assignment`."""

    def __init__(self, form: forms.BaseForm, initial_assignment: Assignment) -> None:
        self.form, self.initial_assignment = form, initial_assignment
        self.table = grade_calculation.get_grade_table(initial_assignment)[::-1]
        self.row_count = len(self.table) + EXTRA_ROW_COUNT
        self.shape = hash_text(
            repr((initial_assignment.rubric_id, initial_assignment.rubric.scales, self.row_count))
        )
        """Posted back in a hidden input, to detect data from a different set of fields."""
        self.defaults: dict[str, Any] = {
            "pass_score": grade_calculation.get_pass_score(initial_assignment),
            "conversion": initial_assignment.effective_conversion,
        }
        fields = form.fields
        fields["conversion"] = forms.ChoiceField(
            label="Scores become points",
            choices=Assignment.Conversion.choices,
            required=False,
            widget=forms.RadioSelect,
        )
        fields["pass_score"] = NumberField(
            label="Complete from",
            required=False,
            help_text="This overall score or more earns all the points, and less earns none.",
        )
        for index, trait in enumerate(initial_assignment.spec.traits):
            self.defaults[f"weight_{index}"] = trait.weight
            fields[f"weight_{index}"] = NumberField(
                label=trait.label, required=False, min_value=0, max_value=MAX_WEIGHT
            )
        for index in range(self.row_count):
            for column, heading in _COLUMNS.items():
                field = self._build_cell_field(column)
                field.label = field.widget.attrs["aria-label"] = f"{heading}, row {index + 1}"
                fields[f"{column}_{index}"] = field
        for index, row in enumerate(self.table):
            self.defaults |= {f"{column}_{index}": value for column, value in row.items()}

    @staticmethod
    def _build_cell_field(column: str) -> forms.Field:
        if column == "label":
            return forms.CharField(required=False, max_length=MAX_LABEL_LENGTH)
        return NumberField(
            required=False, min_value=0, max_value=100 if column != "score" else None
        )

    @property
    def weights(self) -> list[forms.BoundField]:
        return [
            self.form[f"weight_{index}"]
            for index in range(len(self.initial_assignment.spec.traits))
        ]

    @property
    def rows(self) -> list[list[forms.BoundField]]:
        indexes = range(self.row_count)
        return [[self.form[f"{column}_{index}"] for column in _COLUMNS] for index in indexes]

    def update_assignment(self, assignment: Assignment) -> None:
        """Copy the cleaned values to `assignment`.

        Unchanged values keep their stored form, so defaults remain defaults.
        """
        data = self.form.cleaned_data
        weights = [data.get(field.name) for field in self.weights]
        assignment.weights = {
            trait.name: weight
            for trait, weight in zip(assignment.rubric.spec.traits, weights, strict=True)
            if weight not in (None, trait.weight)
        }
        table = [row for index in range(self.row_count) if (row := self._read_row(index))]
        assignment.grade_table = (
            self.initial_assignment.grade_table if table == self.table else table
        )
        assignment.conversion = ""
        if data.get("conversion") not in (None, "", assignment.effective_conversion):
            assignment.conversion = data["conversion"]
        is_unchanged = data.get("pass_score") == self.defaults["pass_score"]
        assignment.pass_score = (
            self.initial_assignment.pass_score if is_unchanged else data.get("pass_score")
        )

    def _read_row(self, index: int) -> dict[str, Any] | None:
        data = self.form.cleaned_data
        if not all(f"{column}_{index}" in data for column in _COLUMNS):
            return None
        row = {column: data[f"{column}_{index}"] for column in _COLUMNS}
        missing_columns = [column for column in ("score", "percent") if row[column] is None]
        if len(missing_columns) == 1 or (missing_columns and row["label"]):
            self.form.add_error(
                f"{missing_columns[0]}_{index}", "Fill this in, or empty the whole row."
            )
        return None if missing_columns else row
