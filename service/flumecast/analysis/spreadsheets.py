"""Text in CSV files, which people open in spreadsheets."""

import re

_FORMULA_START = re.compile(r"[-=+@\s]")  # a spreadsheet may skip white space, and find a formula behind it


def as_text(value: str) -> str:
    """`value` for a cell. If a spreadsheet would take it for a formula, a leading quote keeps it text."""
    return f"'{value}" if _FORMULA_START.match(value) else value


def as_cell(value: object) -> object:
    """A number without its rounding noise, and text that stays text in a spreadsheet."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return as_text(value) if isinstance(value, str) else value
