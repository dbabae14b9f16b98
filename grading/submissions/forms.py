from typing import Any

from django import forms

from grading.assignments.models import Assignment
from grading.core.strings import sanitize_text
from grading.submissions.models import MAX_MESSAGE_LENGTH
from scorer.documents import DOCUMENT_SUFFIXES, MAX_FILE_BYTES


class EssayField(forms.CharField):
    """A text field that preserves whitespace. The service validates the essay."""

    def to_python(self, value: object) -> str:
        return sanitize_text(str(value or ""))


def build_document_field(**options: Any) -> forms.FileField:
    return forms.FileField(
        help_text=f"Word, OpenDocument, RTF, PDF, HTML or text, up to {MAX_FILE_BYTES >> 20} MB.",
        error_messages={"required": "Choose a file.", "empty": "This file is empty."},
        widget=forms.FileInput(
            {"accept": ",".join(DOCUMENT_SUFFIXES), "data-most-bytes": MAX_FILE_BYTES}
        ),
        **options,
    )


class EssayForm(forms.Form):
    # With autocomplete on, a browser would store the text and offer it to the next user.
    text = EssayField(
        label="Your essay",
        required=False,
        widget=forms.Textarea({"class": "editor", "rows": 14, "autocomplete": "off"}),
    )


class SubmitForm(forms.Form):
    """Carries the overdue status at render time, so that a change can trigger a warning."""

    was_overdue = forms.NullBooleanField(widget=forms.HiddenInput)


class EditorForm(EssayForm, SubmitForm):
    last_attempt = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, assignment: Assignment) -> None:
        super().__init__(data)
        writing_aids = {"spellcheck": "true"} if assignment.spellcheck else _NO_WRITING_AIDS
        self.fields["text"].widget.attrs.update(writing_aids, **{"aria-describedby": "count"})


_NO_WRITING_AIDS = {
    "spellcheck": "false",
    "autocorrect": "off",
    "autocapitalize": "off",
    "writingsuggestions": "false",
}


class DraftForm(forms.Form):
    text = EssayField(required=False)
    owner = forms.IntegerField()
    revision = forms.SlugField(max_length=64)
    replaces = forms.CharField(required=False)
    archive = forms.BooleanField(required=False)


class UploadForm(forms.Form):
    file = build_document_field(label="Your file")


class ConfirmUploadForm(SubmitForm):
    revision = forms.SlugField(max_length=64)


class RegradeRequestForm(forms.Form):
    message = EssayField(
        label="What should your teacher look at?",
        help_text="Say which score or note you mean, and why.",
        required=False,
        widget=forms.Textarea({"rows": 4, "maxlength": MAX_MESSAGE_LENGTH}),
    )
