"""Column selection shared by the tabular formats."""

import unicodedata
from collections.abc import Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value, format_values


def parse_column_number(column: str) -> int | None:
    """Return the number that `column` spells, or None if it is a name."""
    return int(column) if column.isascii() and column.isdecimal() and len(column) < 10 else None


def normalize_column_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split())


def match_column_name(names: Sequence[str], column: str) -> list[int]:
    """Return the indices of the exact matches or, if there are none, of the matches after normalization."""
    if exact_indices := [index for index, name in enumerate(names) if name == column]:
        return exact_indices
    return [index for index, name in enumerate(names) if normalize_column_name(name) == normalize_column_name(column)]


def find_named_column(names: Sequence[str], column: str, *, location: str) -> int:
    """Return the index of the only name that matches `column`."""
    indices = match_column_name(names, column)
    if len(indices) > 1:
        raise InputError(f"{location}: {len(indices)} columns are named {format_value(column)}. Rename all but one.")
    if not indices:
        raise InputError(f"{location}: no column is named {format_value(column)}. Use one of: {format_values(names)}.")
    return indices[0]


def find_numbered_column(column_count: int, column_number: int, *, location: str) -> int:
    if not 1 <= column_number <= column_count:
        raise InputError(f"{location}: column {column_number} does not exist. Use a number from 1 to {column_count}.")
    return column_number - 1


def get_only_text_column(text_column_names: Sequence[str], *, name: str) -> str:
    """Return the default column of a file that was given without one."""
    if len(text_column_names) != 1:
        raise InputError(
            f"{name}: the file has {len(text_column_names)} text columns ({format_values(text_column_names)}). "
            f"Select one with '{name}:COLUMN'."
        )
    return text_column_names[0]
