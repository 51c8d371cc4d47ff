"""The Moses n-best list format: `0 ||| text ||| name= value ... ||| total`."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import NamedTuple

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.blocks import iterate_blocks
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.score_scales import ROUNDING_TOLERANCE, Scale, iterate_scaled_blocks
from hf_robust_mt.io.specification import open_binary_input, parse_specification
from hf_robust_mt.search_options import MAX_BEAM_COUNT

CHARACTER_REFERENCES = {"|": "&#124;", "\n": "&#10;", "&": "&amp;"}
# An ampersand is escaped only where it starts one of the three references, so `V&L` is unchanged.
ESCAPED_TEXT_PATTERN = re.compile(r"\|{3,}|\n|&(?=#124;|#10;|amp;)")
FEATURE_NAME_PATTERN = re.compile(r"[^\s=|]+")
MARIAN_SCORE_NAME = "F0"  # The log probability under its first model.
MAX_MAGNITUDE = 1e100  # Sums and squares of such numbers stay finite.
FIRST_ROW_PATTERN = re.compile(r"\s*\d+\s*\|\|\|")
NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_TOTAL_PATTERN = re.compile(rf"\s*+{NUMBER}\s*+")
_MARIAN_FIELD_PATTERN = re.compile(r"\s*+(?:WordScores=.*|[-+.,e\d\s]*+)")
_CHARACTERS_BY_REFERENCE = {reference: character for character, reference in CHARACTER_REFERENCES.items()}
_REFERENCE_PATTERN = re.compile("|".join(_CHARACTERS_BY_REFERENCE))


class NBestRow(NamedTuple):
    """A higher `total` is better. `line` is the row as its file has it, with any further fields."""

    text: str
    total: float
    features: Mapping[str, float] = MappingProxyType({})
    line: str = ""


def iterate_nbest_file(path: str) -> Iterator[list[NBestRow]]:
    """Yield the rows of each segment. Totals are as written, except that costs are negated."""
    specification = parse_specification(path)
    with open_binary_input(specification) as stream:
        lines = LineReader(stream, specification)
        lines.check_line_endings()
        yield from iterate_nbest_lists(lines, name=specification.name, is_ranking_only=True)


def iterate_nbest_blocks(path: str, *, max_row_count: int) -> Iterator[list[list[NBestRow]]]:
    """Yield consecutive lists, until they have `max_row_count` rows."""
    return iterate_blocks(iterate_nbest_file(path), min_total_length=max_row_count)


def iterate_nbest_lists(lines: Iterable[str], *, name: str, is_ranking_only: bool = False) -> Iterator[list[NBestRow]]:
    """Yield the rows of each segment of a file's `lines`. Unless `is_ranking_only`, totals become log probabilities."""
    for nbest_lists, scales in iterate_scaled_blocks(
        _parse_lists(lines, name),
        lambda rows: [("total", [row.total for row in rows])],
        name=name,
        is_ranked=True,
        detects_probabilities=not is_ranking_only,
    ):
        if (scale := scales["total"]) is Scale.LOGARITHM:
            yield from nbest_lists if is_ranking_only else map(_remove_length_normalization, nbest_lists)
        else:
            yield from ([row._replace(total=scale.convert_score(row.total)) for row in rows] for rows in nbest_lists)


def _remove_length_normalization(rows: list[NBestRow]) -> list[NBestRow]:
    """Replace totals that a division by the length has moved from the log probability of their rows towards 0."""
    name = MARIAN_SCORE_NAME if rows[0].features.keys() == {MARIAN_SCORE_NAME} else "log_probability"
    if all(row.features.get(name, math.inf) - ROUNDING_TOLERANCE <= row.total <= 0 for row in rows):
        return [row._replace(total=row.features[name]) for row in rows]
    return rows


def _parse_lists(lines: Iterable[str], name: str) -> Iterator[list[NBestRow]]:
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
        if len(fields) == 3:  # Nematus writes one score per model of an ensemble, and no total.
            features, total = {}, math.fsum(map(_parse_number, fields[2].split() or [""]))
        else:
            index = 2 if len(fields) == 4 else _find_feature_field(fields)
            features, total = _parse_features(fields[index]), _parse_number(fields[index + 1])
        text = _REFERENCE_PATTERN.sub(lambda match: _CHARACTERS_BY_REFERENCE[match[0]], fields[1].strip())
        return int(fields[0]), NBestRow(text, total, features, line)
    raise InputError(
        f"{location}: invalid n-best row {line[:60]!r}. "
        "Expected 'index ||| text ||| features ||| total', with finite numbers."
    )


def _find_feature_field(fields: Sequence[str]) -> int:
    """The features precede the total. Marian writes alignments and word scores before them, and Moses after it."""
    for index in range(2, len(fields) - 1):
        if index == len(fields) - 2 or _TOTAL_PATTERN.fullmatch(fields[index + 1]):
            return index
        if not _MARIAN_FIELD_PATTERN.fullmatch(fields[index]):
            break
    raise ValueError("no total")


def _parse_number(text: str) -> float:
    if not abs(number := float(text)) < MAX_MAGNITUDE:
        raise ValueError(text)
    return number


def _split_feature_item(item: str) -> tuple[str, str]:
    """Return the name and the value, of which one may be empty. The name of a sparse feature may contain any mark."""
    if item[-1] in "=:":
        return item[:-1] or "feature", ""
    if "=" not in item and ":" not in item:
        return "", item
    name, _, value = item.rpartition("=" if "=" in item else ":")
    return name, value


def _parse_features(field: str) -> dict[str, float]:
    """Read `name= 1.5`, `name=1.5` or `name: 1.5`. The further values of a name become `name_2`, `name_3` and so on."""
    features: dict[str, float] = {}
    name, value_count = "feature", 0
    for item_name, value in map(_split_feature_item, field.split()):
        if item_name:
            name, value_count = item_name, 0
        if value:
            while (key := f"{name}_{value_count + 1}" if value_count else name) in features:
                value_count += 1
            features[key], value_count = _parse_number(value), value_count + 1
    return features


def update_nbest_line(line: str, features: Mapping[str, float]) -> str:
    """Append `features` to a valid row, in place of those of their names. All else stays as it is written."""
    fields = line.split("|||")
    if len(fields) == 3:
        values = fields[2].split()
        fields[2:] = ["", fields[2]] if len(values) == 1 else [fields[2], f" {math.fsum(map(float, values))}"]
    index, kept_items, name = _find_feature_field(fields), [], ""
    for item in fields[index].split():
        name = _split_feature_item(item)[0] or name
        if name not in features:
            kept_items.append(item)
    # Joshua and cdec write and expect no space after a name.
    separator = "=" if kept_items and all("=" in item[:-1] for item in kept_items) else "= "
    fields[index] = " ".join(["", *kept_items, _format_features(features, separator), ""])
    return "|||".join(fields)


def _format_features(features: Mapping[str, float], separator: str = "= ") -> str:
    for name in features:
        if not FEATURE_NAME_PATTERN.fullmatch(name):
            raise ValueError(
                f"a feature name must be non-empty and contain no whitespace, '=' or '|', received {name!r}"
            )
    return " ".join(f"{name}{separator}{value:.6f}" for name, value in features.items())


def format_nbest_row(segment_index: int, text: str, features: Mapping[str, float], total: float) -> str:
    """Return one row without a line ending.

    Replacing the values of `CHARACTER_REFERENCES` by their keys, in one pass, restores `text`.
    """
    escaped_text = ESCAPED_TEXT_PATTERN.sub(lambda match: CHARACTER_REFERENCES[match[0][0]] * len(match[0]), text)
    return f"{segment_index} ||| {escaped_text} ||| {_format_features(features)} ||| {total:.6f}"
