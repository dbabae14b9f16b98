"""The options with which a table is read, and the layout that results from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from scorer.errors import DocumentError


@dataclass(frozen=True)
class TableOptions:
    """User-selected parsing options. An unset option is inferred, or reported as ambiguous."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """A header for each role name. An empty header leaves the role unmapped."""
    encoding: str = ""
    """Applies to a CSV or TSV that is not Unicode."""
    sheet: str = ""
    header_row: int | None = None
    """One-based. Zero means that the table has no header."""


@dataclass
class Layout:
    """The resolved parsing options of a table, and their alternatives. JSON-serializable."""

    columns: dict[str, str] = field(default_factory=dict)
    """The column key of each mapped role."""
    headers: dict[str, str] = field(default_factory=dict)
    """The header of each column key, as written."""
    samples: dict[str, str] = field(default_factory=dict)
    """The start of the first value of each column key."""
    header_row: int | None = None
    encoding: str = ""
    encoding_samples: dict[str, list[str]] = field(default_factory=dict)
    """The same non-ASCII cells in each candidate encoding. Empty for a Unicode file."""
    sheet: str = ""
    sheets: list[str] = field(default_factory=list)


class ChoiceRequiredError(DocumentError):
    """Raised when the `TableOptions` field named by `option` must be set or corrected.

    `summary` omits the alternatives, for a page that renders them from `layout`. The exception
    message includes them.
    """

    def __init__(self, summary: str, alternatives: str, option: str, layout: Layout) -> None:
        super().__init__(f"{summary} {alternatives}")
        self.summary, self.option, self.layout = summary, option, layout
