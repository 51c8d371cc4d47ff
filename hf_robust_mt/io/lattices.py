"""Recogniser alternatives as lattices, from a PLF file or an n-best list."""

import math
from collections.abc import Iterable, Iterator
from itertools import batched, chain

from hf_robust_mt.io.nbest import FIRST_ROW_PATTERN, iterate_nbest_lists
from hf_robust_mt.io.plf import parse_plf
from hf_robust_mt.io.segments import iterate_segment_batches
from hf_robust_mt.io.specification import parse_specification
from hf_robust_mt.lattices.lattice import Arc, Lattice

# A logarithm that is positive only by rounding is below this value.
PROBABILITY_DETECTION_THRESHOLD = 0.01
ZERO_PROBABILITY_SCORE = -100.0


def iterate_lattice_batches(specification: str, *, max_lattice_count: int) -> Iterator[Iterable[Lattice]]:
    """Yield batches that are parsed on iteration. An n-best list is a lattice with one arc per row."""
    name = parse_specification(specification).name
    line_batches = iterate_segment_batches(specification, max_segment_count=max_lattice_count)
    line_count, has_text = 0, False
    for lines in line_batches:
        if not has_text and FIRST_ROW_PATTERN.match(next(filter(str.strip, lines), "")):
            nbest_lists = iterate_nbest_lists(chain(lines, chain.from_iterable(line_batches)), name=name)
            lattices = ([[Arc(row.text, row.total, 1) for row in rows]] for rows in nbest_lists)
            yield from batched(map(_convert_probabilities, lattices), max_lattice_count)
            return
        numbered_lines = enumerate(lines, line_count + 1)
        yield (_convert_probabilities(parse_plf(line, location=f"{name}:{number}")) for number, line in numbered_lines)
        line_count, has_text = line_count + len(lines), has_text or any(map(str.strip, lines))


def _convert_probabilities(lattice: Lattice) -> Lattice:
    """Scores that all lie in [0, 1] are probabilities, and any others are already logarithms."""
    scores = [arc.score for arcs in lattice for arc in arcs]
    if not (scores and min(scores) >= 0 and PROBABILITY_DETECTION_THRESHOLD < max(scores) <= 1):
        return lattice
    return [
        [arc._replace(score=math.log(arc.score) if arc.score else ZERO_PROBABILITY_SCORE) for arc in arcs]
        for arcs in lattice
    ]
