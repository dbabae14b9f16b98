from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict

from grading.imports.matcher import StudentIndex
from grading.imports.models import ImportItem
from grading.submissions.forms import EssayForm, build_document_field
from scorer.documents import DOCUMENT_SUFFIXES, MAX_ARCHIVE_BYTES, TABLE_SUFFIXES


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        return [forms.FileField.clean(self, file, initial) for file in data or [None]]


class ImportForm(forms.Form):
    file = FilesField(
        label="Files",
        help_text=f"A zip, a table, or up to 100 documents. {MAX_ARCHIVE_BYTES >> 20} MB in all.",
        allow_empty_file=True,
        error_messages={"required": "Choose a file."},
        widget=FilesInput(
            {
                "accept": ",".join([".zip", *TABLE_SUFFIXES, *DOCUMENT_SUFFIXES]),
                "data-most-bytes": MAX_ARCHIVE_BYTES,
            }
        ),
    )


class ForStudentForm(EssayForm):
    file = build_document_field(label="Or their file", required=False)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["text"].label = "Their essay"

    def clean(self) -> None:
        if self.cleaned_data.get("file") and self.cleaned_data["text"].strip():
            raise forms.ValidationError("Give the essay as text or as a file, not both.")


class StudentField(forms.CharField):
    """A student name input.

    All fields share one `<datalist>`, to keep the page small in a large course.
    """

    def __init__(self, student_index: StudentIndex, import_item: ImportItem) -> None:
        super().__init__(
            label=f"Student for {import_item.place}",
            required=False,
            initial=student_index.labels.get(import_item.student_id or 0, ""),
            show_hidden_initial=True,
            widget=forms.TextInput({"list": "students", "autocomplete": "off"}),
        )
        self.student_index = student_index

    def clean(self, value: Any) -> int | None:
        if not (name := super().clean(value)):
            return None
        student_ids = self.student_index.find_by_label(name)
        if len(student_ids) != 1:
            message_prefix = "More than one student is" if student_ids else "No student here is"
            raise forms.ValidationError(
                f"{message_prefix} called “{name}”. Pick a name from the list."
            )
        return min(student_ids)


class MatchesForm(forms.Form):
    """Has a `StudentField` for each pending item on one preview page."""

    def __init__(
        self,
        data: QueryDict | None,
        import_items: Sequence[ImportItem],
        student_index: StudentIndex,
    ) -> None:
        super().__init__(data)
        self.items = {f"student-{import_item.pk}": import_item for import_item in import_items}
        for name, import_item in self.items.items():
            if import_item.is_pending and (data is None or name in data):
                self.fields[name] = StudentField(student_index, import_item)

    def get_rows(self) -> list[tuple[ImportItem, forms.BoundField | None]]:
        fields = {field.name: field for field in self}
        return [(import_item, fields.get(name)) for name, import_item in self.items.items()]

    def get_changed_choices(self) -> dict[int, int | None]:
        """Return student ids by item id for changed fields only, to preserve concurrent edits."""
        return {self.items[name].pk: self.cleaned_data[name] for name in self.changed_data}
