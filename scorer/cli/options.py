"""Table-parsing options shared by the commands that read tables."""

from typing import Annotated

import typer

from scorer.documents import TableOptions
from scorer.documents.table_encodings import validate_encoding
from scorer.errors import DocumentError

_HELP_PANEL = "Reading tables"

ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=HEADER",
        help="The column for text, prompt, id or a trait. Repeatable.",
        rich_help_panel=_HELP_PANEL,
    ),
]
EncodingOption = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="For a table that is not Unicode, such as windows-1252.",
        rich_help_panel=_HELP_PANEL,
    ),
]
SheetOption = Annotated[
    str, typer.Option(metavar="NAME", help="The workbook's sheet.", rich_help_panel=_HELP_PANEL)
]
HeaderRowOption = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=0, help="The header's row; 0 for none.", rich_help_panel=_HELP_PANEL
    ),
]


def build_table_options(
    columns: list[str] | None, encoding: str, sheet: str, header_row: int | None
) -> TableOptions:
    headers = {}
    for column in columns or []:
        role, separator, header = column.partition("=")
        if not separator:
            raise typer.BadParameter("Use ROLE=HEADER, as in text=Answer.", param_hint="--column")
        headers[role.strip()] = header
    if encoding:
        try:
            validate_encoding(encoding)
        except DocumentError as error:
            raise typer.BadParameter(str(error), param_hint="--encoding") from error
    return TableOptions(headers, encoding, sheet, header_row)
