"""The Python Lattice Format of Moses: a tuple of nodes, each a tuple of `('word', score, distance)` arcs."""

import re

from hf_robust_mt.errors import InputError
from hf_robust_mt.lattices.lattice import Arc, Lattice

MAX_ARC_COUNT = 100_000
MAX_SCORE_MAGNITUDE = 1e30
EPSILON_WORDS = ("*EPS*", "<eps>", "<epsilon>", "<s>", "</s>", "!NULL")
EXAMPLE = "((('a', -0.1, 1), ('the', -2.3, 1),), (('cat', 0, 1),),)"

_NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_SEPARATOR = r"\s*+(?:,\s*+|(?=\)))"
_ARC = re.compile(
    r"""\(\s*+u?(?P<word>'(?:[^'\\]|\\[^xuU])*+'|"(?:[^"\\]|\\[^xuU])*+")\s*+,\s*+"""
    rf"(?P<score>{_NUMBER})\s*+,\s*+(?P<distance>\d{{1,9}}+)\s*+,?\s*+\){_SEPARATOR}",
    re.ASCII,
)
_OPENING = re.compile(r"\s*+\(\s*+")
_NODE_END = re.compile(rf"\){_SEPARATOR}")
_LATTICE_END = re.compile(r"\)\s*+\Z")
_ESCAPE = re.compile(r"""\\(['"\\])""")


def parse_plf(line: str, *, location: str) -> Lattice:
    """Parse one lattice in linear time."""
    if not line.strip():
        return []
    nodes = _parse_nodes(line, location)
    while nodes and not nodes[-1]:  # Some writers list the final node.
        nodes.pop()
    _check_structure(nodes, location)
    return nodes


def _parse_nodes(line: str, location: str) -> list[list[Arc]]:
    def skip_pattern(pattern: re.Pattern[str], position: int) -> int:
        if not (match := pattern.match(line, position)):
            raise InputError(
                f"{location}: invalid PLF lattice at character {position + 1}, {line[position : position + 30]!r}. "
                f"Expected a line such as {EXAMPLE}, without \\x or \\u escapes."
            )
        return match.end()

    nodes: list[list[Arc]] = []
    position, arc_count = skip_pattern(_OPENING, 0), 0
    while not _LATTICE_END.match(line, position):
        position, arcs = skip_pattern(_OPENING, position), []
        while (match := _ARC.match(line, position)) and arc_count <= MAX_ARC_COUNT:
            word = match["word"][1:-1]
            word = "" if word in EPSILON_WORDS else _ESCAPE.sub(r"\1", word) if "\\" in word else word
            arcs.append(Arc(word, float(match["score"]), len(nodes) + int(match["distance"])))
            position, arc_count = match.end(), arc_count + 1
        nodes.append(arcs)
        if max(arc_count, len(nodes)) > MAX_ARC_COUNT:
            raise InputError(f"{location}: the lattice has more than {MAX_ARC_COUNT:,} arcs or nodes. Prune it.")
        position = skip_pattern(_NODE_END, position)
    return nodes


def _check_structure(nodes: Lattice, location: str) -> None:
    reachable_nodes = {0}
    for node, arcs in enumerate(nodes):
        for word, score, end_node in arcs:
            if not node < end_node <= len(nodes):
                raise InputError(
                    f"{location}: the arc {word[:30]!r} of node {node} has the distance {end_node - node}. "
                    f"Expected 1 to {len(nodes) - node}, which reaches the last node."
                )
            if abs(score) > MAX_SCORE_MAGNITUDE:
                raise InputError(f"{location}: the score of the arc {word[:30]!r} of node {node} is out of range.")
            if node in reachable_nodes:
                reachable_nodes.add(end_node)
    if len(nodes) not in reachable_nodes:
        raise InputError(f"{location}: no path of the lattice reaches its last node. Check the arc distances.")
