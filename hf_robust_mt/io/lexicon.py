"""Reading of a lexicon: a source word and its translation on each row."""

import csv
from contextlib import suppress

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.specification import open_binary_input, parse_specification

DELIMITERS = "\t;,| "  # In order of priority.


def read_lexicon_entries(path: str) -> list[tuple[str, str]]:
    """The delimiter is the first that most rows have. Further columns and a title are ignored."""
    specification = parse_specification(path)
    with open_binary_input(specification) as stream:
        lines = list(LineReader(stream, specification))
    texts = list(filter(None, map(str.strip, lines)))
    delimiter = next((item for item in DELIMITERS if 2 * sum(item in text for text in texts) >= len(texts)), "\t")
    entries: list[tuple[str, str]] = []
    for line_number, line in enumerate(lines, 1):
        cells = [cell for cell in map(str.strip, _split_row(line, delimiter)) if cell]
        if len(cells) > 1:
            entries.append((cells[0], cells[1]))
        elif cells and entries and not cells[0].startswith("#"):
            raise InputError(
                f"{specification.name}:{line_number}: {format_value(line)} has one column. "
                "Expected a source word, a tab and its translation."
            )
    if not entries:
        raise InputError(f"{specification.name}: no entry. Expected rows of a source word, a tab and its translation.")
    return entries


def _split_row(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split(maxsplit=1)
    if delimiter != "\t" and '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter)
