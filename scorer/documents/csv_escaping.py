"""Prevention of CSV formula injection."""


def escape_csv_formula(value: str) -> str:
    """Prefix `value` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    is_formula = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
