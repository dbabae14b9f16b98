from typing import Any

from django import forms
from django.db.models import QuerySet
from django.template.loader import render_to_string

from grading.assignments.models import Assignment
from grading.lti.models import RegistrationToken


class AssignmentField(forms.ModelChoiceField[Assignment]):
    widget = forms.RadioSelect

    def label_from_instance(self, obj: Assignment) -> str:
        return render_to_string("lti/assignment_option.html", {"assignment": obj})


class AssignmentChoiceForm(forms.Form):
    def __init__(self, *args: Any, assignments: QuerySet[Assignment], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["assignment"] = AssignmentField(
            assignments,
            label="This course's assignments",
            empty_label=None,
            initial=assignments.first(),
        )


class RegistrationTokenForm(forms.ModelForm[RegistrationToken]):
    class Meta:
        model = RegistrationToken
        fields = ["name", "allow_private"]
        labels = {"name": "A name for this LMS", "allow_private": "It is on a private network"}
