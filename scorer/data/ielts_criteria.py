"""Parse IELTS criterion scores from evaluation text such as `**Lexical Resource:** 6.5`."""

import re

from scorer.documents import Row, Table

EVALUATION_COLUMN = "evaluation"
CRITERIA = {
    "task_response": r"task (?:achievement|response)",
    "coherence_and_cohesion": r"coherence (?:and|&) cohesion",
    "lexical_resource": r"lexical resources?(?: \(vocabulary\))?",
    "grammatical_range_and_accuracy": r"grammatical range (?:and|&) accuracy",
}

_MARKUP = re.compile(r"[*_#]+")
_NAME = "|".join(f"(?P<{key}>{pattern})" for key, pattern in CRITERIA.items())
_BAND = r"(?:suggested )?band(?: ?score)?"
_VALUE = r"(?P<band>\d(?:\.[05])?)(?![\d%]|\.\d|\s*(?:-|–|to|or)\s*\d|\s*/\s*(?:[0-8]))"
_SEPARATOR = r"[\s:=\[(-]*"
_HEADING = re.compile(rf"(?:\d\. )?(?:{_NAME}|overall|feedback)(?:\s*[:(\[]|$| band| and)")
_CRITERION_LABEL = re.compile(
    rf"(?:\d\. )?(?:{_BAND} (?:\(|for )|suggested )?(?:{_NAME})\)?{_SEPARATOR}"
    rf"(?:{_BAND}{_SEPARATOR})?"
)
_BAND_LABEL = re.compile(rf"{_BAND}{_SEPARATOR}(?:band )?(?=\d)|(?=\d(?:\.[05])?$)")


def parse_criteria(evaluation: str) -> dict[str, float]:
    """Return the first band in `evaluation` for each criterion, omitting ranges and `<4`."""
    bands: dict[str, float] = {}
    section = None
    for raw_line in evaluation.splitlines():
        line = " ".join(_MARKUP.sub("", raw_line).casefold().split()).lstrip("-• ")
        if heading := _HEADING.match(line):
            section = heading.lastgroup
        label = _CRITERION_LABEL.match(line) or _BAND_LABEL.match(line)
        value = re.match(_VALUE, line[label.end() :]) if label else None
        if label and value and (criterion := label.lastgroup or section):
            bands.setdefault(criterion, float(value["band"]))
    return bands


def add_criterion_columns(table: Table) -> Table:
    """Return `table` with its `evaluation` column replaced by a score column per criterion.

    The text is dropped to prevent label leakage. `table` is returned unchanged if it already has
    criterion columns, or if no evaluation contains a band.
    """
    if EVALUATION_COLUMN not in table.columns or CRITERIA.keys() & table.columns:
        return table
    bands_by_row = [parse_criteria(row.cells[EVALUATION_COLUMN]) for row in table.rows]
    if not any(bands_by_row):
        return table
    retained_columns = [column for column in table.columns if column != EVALUATION_COLUMN]
    rows = []
    for row, bands in zip(table.rows, bands_by_row, strict=True):
        scores = {key: str(bands.get(key, "")) for key in CRITERIA}
        rows.append(Row(row.number, {key: row.cells[key] for key in retained_columns} | scores))
    return Table([*retained_columns, *CRITERIA], rows, table.problems)
