from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils import timezone

from grading.accounts.models import User
from grading.assignments.grade_calculation import get_default_points
from grading.assignments.grade_scale_forms import GradeScaleFieldSet
from grading.assignments.models import MAX_ATTEMPTS, Assignment, Rubric
from grading.assignments.selectors import get_selectable_rubrics
from grading.assignments.validators import RUBRIC_IN_USE_MESSAGE, can_switch_rubric
from grading.core.fields import DeadlineField, NumberField
from grading.core.timezones import get_time_zone_choices, get_time_zone_names
from grading.courses.selectors import get_active_students, get_teacher_courses

FIELD_GROUPS = {
    "texts": ["source", "reference"],
    "grading": ["grading", "points", "pass_score"],
    "late": ["late_policy", "late_percent", "late_limit", "lms_applies_late_penalty", "lock_at"],
    "writing": ["max_attempts", "counts", "min_words", "max_words", "spellcheck"],
}
"""The field names in each section of the form that is initially collapsed."""
_MAIN_FIELDS = [
    "title",
    "prompt",
    "rubric",
    "due_at",
    "time_zone",
    "feedback",
    "anonymous",
    "is_open",
]
_PENALTY_FIELDS = ("late_percent", "late_limit")


class RubricField(forms.ModelChoiceField[Rubric]):
    def label_from_instance(self, obj: Rubric) -> str:
        return render_to_string("assignments/rubric_choice.html", {"rubric": obj})


class AssignmentForm(forms.ModelForm[Assignment]):
    points = NumberField(required=False, help_text="What the assignment is out of.")
    due_at = DeadlineField(label="Due")
    lock_at = DeadlineField(
        label="Cut-off date", help_text="Optional. No work is accepted after it."
    )

    class Meta:
        model = Assignment
        fields = [*_MAIN_FIELDS, *(name for names in FIELD_GROUPS.values() for name in names)]
        labels = {"grading": "Grade as"}
        widgets = {
            **{name: forms.Textarea({"rows": 4}) for name in ("prompt", "source", "reference")},
            **dict.fromkeys(("feedback", "grading", "late_policy", "counts"), forms.RadioSelect),
        }

    def __init__(
        self,
        data: QueryDict | None,
        *,
        instance: Assignment,
        teacher: User,
        selected_rubric_id: Any = None,
    ) -> None:
        """Build the form.

        `selected_rubric_id` preselects a rubric other than that of `instance`.
        """
        super().__init__(data.copy() if data is not None else None, instance=instance)
        self.has_submissions = bool(instance.pk) and instance.submissions.exists()
        rubric = self._add_rubric_field(teacher, data.get("rubric") if data else selected_rubric_id)
        is_stored = rubric.pk == instance.rubric_id
        retained_fields = (
            ("weights", "conversion", "grade_table", "pass_score") if is_stored else ()
        )
        initial_assignment = Assignment(
            rubric=rubric, **{name: getattr(instance, name) for name in retained_fields}
        )
        self.scale = GradeScaleFieldSet(self, initial_assignment)
        self.initial = {**self.initial, **self.scale.defaults, "rubric": rubric.pk}
        if isinstance(self.data, QueryDict) and self.data.get("shape") != self.scale.shape:
            # The posted weights and table belong to another rubric, so replace them with defaults.
            for name in self.fields.keys() - {*self.Meta.fields} | {"pass_score"}:
                self.data[name] = self.scale.defaults.get(name, "")

        self.fields["time_zone"] = forms.ChoiceField(
            choices=get_time_zone_choices(instance.time_zone)
        )
        for name in ("due_at", "lock_at"):
            if timestamp := getattr(instance, name):
                self.initial[name] = timezone.make_naive(timestamp, instance.zone)
        if not instance.course.is_from_lms:
            del self.fields["lms_applies_late_penalty"]
        for name in _PENALTY_FIELDS:
            self.fields[name].required = False  # They are hidden unless points are taken off.
        if not instance.pk:
            self.initial["points"] = None
        self.fields["points"].widget.attrs["placeholder"] = f"{get_default_points(rubric):g}"

    def _add_rubric_field(self, teacher: User, selected_id: Any) -> Rubric:
        """Add the `rubric` field and return the rubric with `selected_id`, or the default if that
        is invalid.
        """
        instance = self.instance
        rubrics = get_selectable_rubrics(teacher, instance.rubric_id)
        field = RubricField(rubrics, empty_label=None, widget=forms.RadioSelect({"class": "picks"}))
        offered_ids = [
            rubric.pk
            for rubric in rubrics
            if rubric.is_fit_for_grading or rubric.pk == instance.rubric_id
        ]
        field.queryset = rubrics = rubrics.filter(pk__in=offered_ids)
        if self.has_submissions:
            compatible_ids = [
                rubric.pk for rubric in rubrics if can_switch_rubric(instance.rubric, rubric)
            ]
            field.queryset = rubrics.filter(pk__in=compatible_ids)
            field.help_text = field.error_messages["invalid_choice"] = RUBRIC_IN_USE_MESSAGE
        self.fields["rubric"] = field
        with suppress(forms.ValidationError):
            return field.clean(selected_id)
        return instance.rubric if instance.rubric_id else rubrics[0]

    def full_clean(self) -> None:
        zone_name = self.data.get("time_zone")
        with timezone.override(
            zone_name if zone_name in get_time_zone_names() else self.instance.zone
        ):
            super().full_clean()
        if self.is_bound and "rubric" in self.cleaned_data:
            self.scale.update_assignment(self.instance)

    def clean(self) -> None:
        super().clean()
        is_penalized = self.cleaned_data.get("late_policy") == Assignment.LatePolicy.PENALISE
        for name in _PENALTY_FIELDS:
            if name in self.cleaned_data and self.cleaned_data[name] is None:
                self.cleaned_data[name] = getattr(self.instance, name)
                if is_penalized:
                    self.add_error(name, "Give a percent from 1 to 100.")

    def clean_points(self) -> float:
        points = self.cleaned_data["points"]
        return (
            get_default_points(self.scale.initial_assignment.rubric) if points is None else points
        )

    @property
    def expanded_groups(self) -> set[str]:
        """The keys of `FIELD_GROUPS` that contain an error.

        Weight and table fields belong to "grading".
        """
        groups_by_field = {name: group for group, names in FIELD_GROUPS.items() for name in names}
        return {
            groups_by_field.get(name, "grading") for name in self.errors if name not in _MAIN_FIELDS
        }


class DuplicateForm(forms.Form):
    def __init__(self, data: QueryDict | None, *, assignment: Assignment, teacher: User) -> None:
        super().__init__(data, initial={"course": assignment.course_id})
        self.fields["course"] = forms.ModelChoiceField(
            get_teacher_courses(teacher), label="Put the copy in", empty_label=None
        )


class StudentField(forms.ModelChoiceField[User]):
    def label_from_instance(self, obj: User) -> str:
        return obj.label_with_username


class ExtensionForm(forms.Form):
    student = StudentField(User.objects.none(), empty_label="Choose a student")
    due_at = DeadlineField(label="New due date")
    extra_attempts = forms.IntegerField(required=False, min_value=0, max_value=MAX_ATTEMPTS)

    def __init__(
        self, data: QueryDict | None, *, assignment: Assignment, selected_student_id: Any = None
    ) -> None:
        super().__init__(data, initial={"student": selected_student_id})
        self.zone = assignment.zone
        students = get_active_students(assignment.course).only("name", "username")
        self.fields["student"] = StudentField(students, empty_label="Choose a student")
        self.fields["due_at"].help_text = f"In {assignment.time_zone.replace('_', ' ')} time."
        if not assignment.max_attempts:
            del self.fields["extra_attempts"]

    def full_clean(self) -> None:
        with timezone.override(self.zone):
            super().full_clean()

    def clean_extra_attempts(self) -> int:
        return self.cleaned_data["extra_attempts"] or 0
