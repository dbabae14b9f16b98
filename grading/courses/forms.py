from typing import Any

from django import forms

from grading.accounts.forms import NewAccountForm
from grading.accounts.models import User
from grading.courses.models import Course, Membership, Section


def _build_section_field(course: Course, **options: Any) -> forms.ModelChoiceField[Section]:
    return forms.ModelChoiceField(course.sections.all(), **options)


class CourseForm(forms.Form):
    title = forms.CharField(label="Course title", max_length=200)


class SectionForm(forms.Form):
    name = forms.CharField(label="Section name", max_length=100)


class MemberForm(forms.ModelForm[Membership]):
    class Meta:
        model = Membership
        fields = ["section"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        course = self.instance.course
        self.fields["section"] = _build_section_field(
            course, required=False, empty_label="No section"
        )


class NameForm(forms.Form):
    name = forms.CharField(label="Full name", max_length=200)


class NewStudentForm(NameForm):
    student_username = forms.CharField(
        label="Username",
        required=False,
        max_length=150,
        validators=[User.username_validator],
        help_text="Optional. It finds an existing account, or tells namesakes apart.",
    )


class MoveForm(forms.Form):
    def __init__(self, *args: Any, course: Course, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.auto_id = "move_%s"
        self.fields["members"] = forms.ModelMultipleChoiceField(course.memberships.all())
        self.fields["section"] = _build_section_field(
            course, required=False, empty_label="No section", label="Move the ticked students to"
        )


class MemberFilterForm(forms.Form):
    q = forms.CharField(label="Find a student", required=False, widget=forms.SearchInput)

    def __init__(self, *args: Any, course: Course, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["section"] = _build_section_field(
            course, required=False, empty_label="All sections"
        )


class JoinForm(forms.Form):
    """Has a `section` field only if `course` has sections."""

    def __init__(self, *args: Any, course: Course, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if course.sections.exists():
            self.fields["section"] = _build_section_field(
                course, label="Your section", empty_label="Choose one"
            )


class SignUpForm(JoinForm, NewAccountForm):
    pass
