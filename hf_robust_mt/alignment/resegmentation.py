"""Cutting of a hypothesis into the lines of its reference, with the fewest word errors (Matusov et al. 2005).

The best cuts lie on a minimum-edit alignment of the whole texts, so the time and memory are those of one alignment.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise

import regex

from hf_robust_mt.alignment.compounds import split_compounds
from hf_robust_mt.alignment.edits import EditType, check_word_count, iterate_errors
from hf_robust_mt.text.normalization import canonicalize_text
from hf_robust_mt.text.scripts import SEGMENTED_PATTERN
from hf_robust_mt.text.tokens import normalize_token, split_tokens

# Where both texts have sentence-final marks, each one is aligned too, as this many words.
SENTENCE_END_WEIGHT = 3
_SENTENCE_END_UNITS = [f" {index}" for index in range(SENTENCE_END_WEIGHT)]
_SENTENCE_END = regex.compile(r"(?r)[.?!…。？！؟।။។།][\p{Pe}\p{Pf}\"'\s]*\Z")
_INNER_BOUNDARY = regex.compile(r'(?<=\s)(?=\S)|(?<=[。？！])(?=")')


def resegment_text(hypothesis: str, references: Sequence[str], *, name: str = "the document") -> list[str]:
    """Return one line per reference line. Every word of `hypothesis` occurs once, in order and unchanged."""
    tokens, reference_lines = _split_at_cuts(hypothesis), list(map(_split_at_cuts, references))
    if SEGMENTED_PATTERN.search(hypothesis):
        [tokens], reference_lines = _share_word_boundaries([[tokens], reference_lines])
    reference_tokens = list(chain.from_iterable(reference_lines))
    check_word_count(max(len(tokens), len(reference_tokens)), location=name)
    ends, reference_ends = (list(map(_ends_sentence, side)) for side in (tokens, reference_tokens))
    if not (any(ends) and any(reference_ends)):
        ends, reference_ends = [False] * len(ends), [False] * len(reference_ends)
    units, offsets = _create_units(tokens, ends)
    reference_units, reference_offsets = _create_units(reference_tokens, reference_ends)
    first_cuts, last_cuts = _find_cut_ranges(reference_units, units)
    cuts = [0]
    for token_count in accumulate(map(len, reference_lines[:-1])):
        boundary = reference_offsets[token_count]
        first, last = (bisect_left(offsets, bounds[boundary]) for bounds in (first_cuts, last_cuts))
        if token_count in (0, len(reference_tokens)):  # An empty line at either end gets no inserted word.
            cuts.append(len(tokens) if token_count == len(reference_tokens) else 0)
        else:  # Inserted words stay with the earlier line, up to the end of its sentence.
            cuts.append(next((cut for cut in range(max(first, 1), last) if ends[cut - 1]), last))
    lines = ["".join(tokens[start:stop]).strip() for start, stop in pairwise([*cuts, len(tokens)])]
    return lines[: len(references)]


def _ends_sentence(token: str) -> bool:
    return bool(_SENTENCE_END.match(canonicalize_text(token)))


def _split_at_cuts(text: str) -> list[str]:
    """A detached mark or a straight quote, unlike other punctuation, can also start a line."""
    return [part for token in split_tokens(text) for part in _INNER_BOUNDARY.split(token)]


def _share_word_boundaries(sides: Sequence[Sequence[Sequence[str]]]) -> Iterator[list[list[str]]]:
    """Split the tokens of each line where the other side does, since a dictionary can join words across a line end."""
    compounds = split_compounds([list(chain.from_iterable(lines)) for lines in sides], [1.0] * len(sides))
    for lines, parts in zip(sides, compounds, strict=True):
        starts = accumulate(map(len, lines), initial=0)
        yield [
            [
                part
                for index, token in enumerate(line, start)
                for part in (parts[index] if index in parts and SEGMENTED_PATTERN.search(token) else [token])
            ]
            for line, start in zip(lines, starts, strict=False)
        ]


def _create_units(tokens: Sequence[str], ends: Sequence[bool]) -> tuple[list[str], list[int]]:
    """Return the units to align, and the count of units before each token and after the last."""
    units, offsets = [], [0]
    for token, is_end in zip(tokens, ends, strict=True):
        units.append(normalize_token(token))
        if is_end:
            units += _SENTENCE_END_UNITS
        offsets.append(len(units))
    return units, offsets


def _find_cut_ranges(reference_units: Sequence[str], units: Sequence[str]) -> tuple[list[int], list[int]]:
    """Return the first and the last hypothesis position that the alignment pairs with each reference position."""
    insertion_counts, step_sizes = [0] * (len(reference_units) + 1), [1] * (len(reference_units) + 1)
    for edit_type, reference_index, _ in iterate_errors(reference_units, units):
        if edit_type is EditType.INSERTION:
            insertion_counts[reference_index] += 1
        elif edit_type is EditType.DELETION:
            step_sizes[reference_index] = 0
    first_cuts = list(accumulate(map(int.__add__, insertion_counts, step_sizes), initial=0))[:-1]
    return first_cuts, list(map(int.__add__, first_cuts, insertion_counts))
