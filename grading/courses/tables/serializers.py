"""Serializers for a table's parsing options and the resulting layout."""

from dataclasses import fields
from typing import Any

from rest_framework import serializers

from grading.core.strings import sanitize_text
from scorer.documents import TableOptions, validate_encoding
from scorer.errors import DocumentError


class TableOptionsSerializer(serializers.Serializer[Any]):
    columns = serializers.JSONField(
        required=False,
        help_text='A JSON object with a header for each role, such as {"name": "Pupil"}.',
    )
    encoding = serializers.CharField(
        required=False, allow_blank=True, help_text="For a table that is not Unicode."
    )
    sheet = serializers.CharField(required=False, allow_blank=True, help_text="A sheet's name.")
    header_row = serializers.IntegerField(required=False, min_value=0, help_text="0 for none.")

    def validate_columns(self, columns: Any) -> dict[str, str]:
        if not isinstance(columns, dict) or not all(
            isinstance(header, str | None) for header in columns.values()
        ):
            raise serializers.ValidationError("Give a JSON object with a header for each role.")
        return {
            sanitize_text(role): sanitize_text(header or "") for role, header in columns.items()
        }

    def validate_encoding(self, encoding: str) -> str:
        try:
            validate_encoding(encoding or "utf-8")
        except DocumentError as error:
            raise serializers.ValidationError(str(error)) from error
        return encoding


def build_table_options(body: dict[str, Any]) -> TableOptions:
    names = [field.name for field in fields(TableOptions)]
    return TableOptions(**{name: body[name] for name in names if name in body})


class TableLayoutSerializer(serializers.Serializer[Any]):
    """The columns, sheet and encoding that were used to parse a table."""

    name = serializers.CharField()
    columns = serializers.DictField(
        source="layout.columns", child=serializers.CharField(), help_text="Each role's column."
    )
    headers = serializers.DictField(
        source="layout.headers", child=serializers.CharField(), help_text="Each column's header."
    )
    header_row = serializers.IntegerField(source="layout.header_row", allow_null=True)
    sheet = serializers.CharField(source="layout.sheet")
    encoding = serializers.CharField(source="layout.encoding", help_text="Empty for Unicode.")
    error = serializers.CharField(help_text="What must be chosen before it can be read.")
