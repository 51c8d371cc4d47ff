"""Reading of a lexicon: a source word and its translation on each row."""

import csv
import operator
from contextlib import suppress
from itertools import dropwhile

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.specification import open_binary_input, parse_specification

DELIMITERS = "\t;,| "  # In order of priority.
SOURCE_NAMES, TARGET_NAMES = {"source", "src", "word", "term"}, {"target", "tgt", "translation"}


def read_lexicon_entries(path: str) -> list[tuple[str, str]]:
    """The delimiter is the first that most rows have. A header can swap the first two columns."""
    specification = parse_specification(path)
    with open_binary_input(specification) as stream:
        reader = LineReader(stream, specification)
        reader.check_line_endings()
        lines = list(reader)
    texts = list(filter(None, map(str.strip, lines)))
    if specification.extension != ".csv":  # A comma before a space is then part of a translation.
        texts = [text.replace(", ", " ") for text in texts]
    delimiter = next((item for item in DELIMITERS if 2 * sum(item in text for text in texts) >= len(texts)), "\t")
    entries: list[tuple[str, str]] = []
    for line_number, line in enumerate(lines, 1):
        cells = list(dropwhile(operator.not_, map(str.strip, _split_row(line, delimiter))))
        if len(cells) > 1:
            entries.append((cells[0], cells[1]))
        elif cells and entries and not cells[0].startswith("#"):
            raise InputError(
                f"{specification.name}:{line_number}: {format_value(line)} has one column. "
                "Expected a source word, a tab and its translation."
            )
    header = [cell.lower() for cell in entries[0]] if entries else []
    if not SOURCE_NAMES.isdisjoint(header) and not TARGET_NAMES.isdisjoint(header):
        entries = entries[1:] if header[0] in SOURCE_NAMES else [(second, first) for first, second in entries[1:]]
    if not entries:
        raise InputError(f"{specification.name}: no entry. Expected rows of a source word, a tab and its translation.")
    return entries


def _split_row(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return [cell.removesuffix(",") for cell in line.split(maxsplit=1)]
    if '"' in line and (delimiter != "\t" or line[0] == line[-1] == '"'):
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter)
