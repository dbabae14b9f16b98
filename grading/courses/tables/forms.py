"""The form that displays and changes a staged table's parsing options."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.html import format_html, format_html_join

from grading.courses.models import StagedTable
from scorer.documents import ENCODINGS, MAX_ROWS, Role, TableOptions

_FILE_OPTIONS = ("encoding", "sheet", "header_row")
_COLUMN_PREFIX = "column_"
_MAX_HEADER_LENGTH = 60


class _KeyField(forms.ChoiceField):
    """Accepts any value without NUL: the choices may be stale, and the mapper validates it."""

    def valid_value(self, value: str) -> bool:
        return "\0" not in value


class TableOptionsForm(forms.Form):
    """Rendered by courses/table_options.html. It is bound only if `data` has its prefix."""

    use_required_attribute = False

    def __init__(
        self,
        data: QueryDict | None,
        staged_table: StagedTable,
        roles: Sequence[Role],
        *,
        show_samples: bool = True,
    ) -> None:
        prefix = f"table{staged_table.pk}"
        super().__init__(data if data and prefix in data else None, prefix=prefix)
        self.staged_table, self.layout, self.roles = staged_table, staged_table.layout, roles
        layout = self.layout
        if layout.encoding_samples:
            self._add_choice_field(
                "encoding", "Which looks right?", self._list_encodings(), layout.encoding
            )
            self.fields["encoding"].widget = forms.RadioSelect(choices=self._list_encodings())
        if layout.sheets:
            sheets = [("", "Choose one")] * (not layout.sheet) + [
                (name, name) for name in layout.sheets
            ]
            self._add_choice_field("sheet", "Sheet", sheets, layout.sheet)
        if layout.header_row is not None:
            self.fields["header_row"] = forms.IntegerField(
                label="Header row (0 for none)",
                required=False,
                min_value=0,
                max_value=MAX_ROWS,
                initial=layout.header_row,
            )
        columns = [("", "None")]
        for key, header in layout.headers.items():
            sample = f" ({layout.samples[key]})" if show_samples and key in layout.samples else ""
            columns.append((key, header[:_MAX_HEADER_LENGTH] + sample))
        for role in roles if layout.headers else ():
            key = layout.columns.get(role.name, "")
            self._add_choice_field(_COLUMN_PREFIX + role.name, role.label, columns, key)

    @property
    def summary(self) -> list[tuple[str, str]]:
        """Each mapped role's label and header."""
        return [
            (role.label, self.layout.headers[key][:_MAX_HEADER_LENGTH])
            for role in self.roles
            if (key := self.layout.columns.get(role.name))
        ]

    @property
    def encoding_label(self) -> str:
        return ENCODINGS.get(self.layout.encoding, self.layout.encoding)

    def needs_reread(self) -> bool:
        is_applied = self.data.get("apply") == self.prefix
        return self.is_bound and self.is_valid() and (self.has_changed() or is_applied)

    def apply_options(self) -> None:
        """Set `staged_table.options` without saving.

        If a file option changed, unchanged columns are inferred again.
        """
        values, changed_fields = self.cleaned_data, set(self.changed_data)
        options = {name: values[name] for name in _FILE_OPTIONS if name in values}
        if "sheet" in changed_fields and "header_row" not in changed_fields:
            options["header_row"] = None
        names = [name for name in values if name.startswith(_COLUMN_PREFIX)]
        # A column assigned to a new role is unassigned from its previous role.
        moved_keys = {values[name] for name in names if name in changed_fields}
        options["columns"] = {
            name.removeprefix(_COLUMN_PREFIX): (
                "" if name not in changed_fields and values[name] in moved_keys else values[name]
            )
            for name in names
            if name in changed_fields or changed_fields.isdisjoint(_FILE_OPTIONS)
        }
        self.staged_table.options = asdict(TableOptions(**options))

    def _add_choice_field(self, name: str, label: str, choices: Any, initial_value: str) -> None:
        self.fields[name] = _KeyField(
            label=label, choices=choices, required=False, initial=initial_value
        )

    def _list_encodings(self) -> list[tuple[str, str]]:
        return [
            (
                encoding,
                format_html(
                    '<span>{} <span class="hint">{}</span></span>',
                    format_html_join(" · ", "<bdi>{}</bdi>", ((cell,) for cell in cells)),
                    ENCODINGS[encoding],
                ),
            )
            for encoding, cells in self.layout.encoding_samples.items()
        ]
