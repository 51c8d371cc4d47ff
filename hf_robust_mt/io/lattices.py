"""Recogniser alternatives as lattices, from a PLF file or an n-best list."""

from collections.abc import Iterable, Iterator
from itertools import batched, chain

from hf_robust_mt.io.nbest import FIRST_ROW_PATTERN, iterate_nbest_lists
from hf_robust_mt.io.plf import parse_plf
from hf_robust_mt.io.segments import iterate_segment_batches
from hf_robust_mt.io.specification import parse_specification
from hf_robust_mt.lattices.lattice import Arc, Lattice


def iterate_lattice_batches(specification: str, *, max_lattice_count: int) -> Iterator[Iterable[Lattice]]:
    """Yield batches that are parsed on iteration. An n-best list is a lattice with one arc per row."""
    name = parse_specification(specification).name
    line_batches = iterate_segment_batches(specification, max_segment_count=max_lattice_count)
    line_count, has_text = 0, False
    for lines in line_batches:
        if not has_text and FIRST_ROW_PATTERN.match(next(filter(str.strip, lines), "")):
            nbest_lists = iterate_nbest_lists(chain(lines, chain.from_iterable(line_batches)), name=name)
            lattices = ([[Arc(row.text, row.total, 1) for row in rows]] for rows in nbest_lists)
            yield from batched(lattices, max_lattice_count)
            return
        yield (parse_plf(line, location=f"{name}:{number}") for number, line in enumerate(lines, line_count + 1))
        line_count, has_text = line_count + len(lines), has_text or any(map(str.strip, lines))
