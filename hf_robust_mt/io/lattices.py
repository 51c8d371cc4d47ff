"""Recogniser alternatives as lattices, from a PLF file or an n-best list."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import batched, chain

from hf_robust_mt.io.formats import FORMATS_BY_EXTENSION, NBEST, PLF
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.nbest import FIRST_ROW_PATTERN, iterate_nbest_lists
from hf_robust_mt.io.plf import PlfLattice, parse_plf
from hf_robust_mt.io.score_scales import Scale, ScoreGroups, iterate_scaled_blocks
from hf_robust_mt.io.sources import open_segment_source
from hf_robust_mt.io.specification import InputSpecification, open_binary_input, parse_specification
from hf_robust_mt.lattices.lattice import Arc, Lattice


def iterate_lattice_batches(specification: str, *, max_lattice_count: int) -> Iterator[Iterable[Lattice]]:
    """Yield batches of lattices. An n-best list is a lattice with one arc per row."""
    parsed_specification = parse_specification(specification)
    name = parsed_specification.name
    with _open_lines(parsed_specification) as (remaining_lines, would_block):
        leading_lines = []
        for line in remaining_lines:
            leading_lines.append(line)
            if line.strip() or would_block():
                break
        lines = chain(leading_lines, remaining_lines)
        if leading_lines and FIRST_ROW_PATTERN.match(leading_lines[-1]):
            lists = iterate_nbest_lists(lines, name=name)
            yield from batched(([[Arc(row.text, row.total, 1) for row in rows]] for rows in lists), max_lattice_count)
            return
        lattices = (parse_plf(line, location=f"{name}:{number}") for number, line in enumerate(lines, 1))
        for block, scales in iterate_scaled_blocks(
            lattices, _iterate_score_groups, name=name, is_ranked=False, would_block=would_block
        ):
            yield from batched((_combine_scores(lattice, scales) for lattice in block), max_lattice_count)


@contextmanager
def _open_lines(specification: InputSpecification) -> Iterator[tuple[Iterator[str], Callable[[], bool]]]:
    """Yield the lines of a file or the cells of a table, and a function that tells whether the next one must wait."""
    if specification.column is None and FORMATS_BY_EXTENSION.get(specification.extension) in (None, NBEST, PLF):
        with open_binary_input(specification) as stream:
            reader = LineReader(stream, specification)
            reader.check_line_endings()
            yield iter(reader), reader.would_block
    else:
        with open_segment_source(specification, accepted_formats=(NBEST, PLF)) as source:
            yield iter(source.segments), source.would_block


def _iterate_score_groups(lattice: PlfLattice) -> ScoreGroups:
    for arcs in lattice:
        groups = defaultdict(list)
        for arc in arcs:
            for name, score in arc.scores.items():
                groups[name].append(score)
        yield from groups.items()


def _combine_scores(lattice: PlfLattice, scales: Mapping[str, Scale]) -> Lattice:
    """The scores of an arc form a log-linear model with equal weights, except for those that are no probabilities."""
    return [
        [
            Arc(word, sum([scales[name].convert_score(score) for name, score in scores.items()]), end_node)
            for word, scores, end_node in arcs
        ]
        for arcs in lattice
    ]
