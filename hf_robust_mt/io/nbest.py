"""The Moses n-best list format: `0 ||| text ||| name= value ... ||| total`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import NamedTuple

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.blocks import iterate_blocks
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.specification import open_binary_input, parse_specification
from hf_robust_mt.search_options import MAX_BEAM_COUNT

CHARACTER_REFERENCES = {"|": "&#124;", "\n": "&#10;", "&": "&amp;"}
# An ampersand is escaped only where it starts one of the three references, so `V&L` is unchanged.
ESCAPED_TEXT_PATTERN = re.compile(r"\|{3,}|\n|&(?=#124;|#10;|amp;)")
FEATURE_NAME_PATTERN = re.compile(r"[^\s=|]+")
MAX_MAGNITUDE = 1e100  # Sums and squares of such numbers stay finite.
FIRST_ROW_PATTERN = re.compile(r"\s*\d+\s*\|\|\|")
_CHARACTERS_BY_REFERENCE = {reference: character for character, reference in CHARACTER_REFERENCES.items()}
_REFERENCE_PATTERN = re.compile("|".join(_CHARACTERS_BY_REFERENCE))


class NBestRow(NamedTuple):
    text: str
    total: float
    features: Mapping[str, float] = MappingProxyType({})
    suffix: str = ""  # Any fields after the total, such as a word alignment, with their separators.


def iterate_nbest_file(path: str) -> Iterator[list[NBestRow]]:
    specification = parse_specification(path)
    with open_binary_input(specification) as stream:
        yield from iterate_nbest_lists(LineReader(stream, specification), name=specification.name)


def iterate_nbest_blocks(path: str, *, max_row_count: int) -> Iterator[list[list[NBestRow]]]:
    """Yield consecutive lists, until they have `max_row_count` rows."""
    return iterate_blocks(iterate_nbest_file(path), min_total_length=max_row_count)


def iterate_nbest_lists(lines: Iterable[str], *, name: str) -> Iterator[list[NBestRow]]:
    """Yield the rows of each segment. Blank lines are skipped, and the feature field may be absent."""
    rows: list[NBestRow] = []
    current_index = 0
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        index, row = _parse_row(line, f"{name}:{line_number}")
        if rows and index == current_index + 1:
            yield rows
            rows, current_index = [], index
        if index != current_index:
            raise InputError(
                f"{name}:{line_number}: the segment index is {index}, and {current_index + bool(rows)} is expected. "
                "Indices start at 0 and rise by 1; an empty segment needs a row too."
            )
        if len(rows) == MAX_BEAM_COUNT:
            raise InputError(
                f"{name}:{line_number}: segment {index} has more than {MAX_BEAM_COUNT:,} rows. Keep the best."
            )
        rows.append(row)
    if rows:
        yield rows


def _parse_row(line: str, location: str) -> tuple[int, NBestRow]:
    fields = line.split("|||")
    with suppress(ValueError):
        if len(fields) >= 3 and abs(total := float(fields[:4][-1])) < MAX_MAGNITUDE:
            text = _REFERENCE_PATTERN.sub(lambda match: _CHARACTERS_BY_REFERENCE[match[0]], fields[1].strip())
            return int(fields[0]), NBestRow(
                text,
                total,
                _parse_features(fields[2]) if len(fields) > 3 else {},
                "".join(f" ||| {field.strip()}" for field in fields[4:]),
            )
    raise InputError(
        f"{location}: invalid n-best row {line[:60]!r}. "
        "Expected 'index ||| text ||| features ||| total', with finite numbers."
    )


def _parse_features(field: str) -> dict[str, float]:
    """Read `name= 1.5`, `name=1.5` or `name: 1.5`. The further values of a name become `name_2`, `name_3` and so on."""
    features: dict[str, float] = {}
    name, value_count = "feature", 0
    for item in field.replace("=", "= ").split():
        if item[-1] in "=:":
            if not FEATURE_NAME_PATTERN.fullmatch(name := item[:-1]):
                raise ValueError(item)
            value_count = 0
        elif abs(value := float(item)) < MAX_MAGNITUDE:
            while (key := f"{name}_{value_count + 1}" if value_count else name) in features:
                value_count += 1
            features[key], value_count = value, value_count + 1
        else:
            raise ValueError(item)
    return features


def format_nbest_row(segment_index: int, text: str, features: Mapping[str, float], total: float) -> str:
    """Return one row without a line ending.

    Replacing the values of `CHARACTER_REFERENCES` by their keys, in one pass, restores `text`.
    """
    for name in features:
        if not FEATURE_NAME_PATTERN.fullmatch(name):
            raise ValueError(
                f"a feature name must be non-empty and contain no whitespace, '=' or '|', received {name!r}"
            )
    escaped_text = ESCAPED_TEXT_PATTERN.sub(lambda match: CHARACTER_REFERENCES[match[0][0]] * len(match[0]), text)
    feature_field = " ".join(f"{name}= {value:.6f}" for name, value in features.items())
    return f"{segment_index} ||| {escaped_text} ||| {feature_field} ||| {total:.6f}"
