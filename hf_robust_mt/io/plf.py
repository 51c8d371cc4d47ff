"""The Python Lattice Format of Moses and cdec: a tuple of nodes, each a tuple of `('word', score, distance)` arcs."""

import re
from contextlib import suppress
from typing import NamedTuple

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.nbest import NUMBER
from hf_robust_mt.io.score_scales import ZERO_PROBABILITY_SCORE

MAX_ARC_COUNT = 100_000
MAX_SCORE_MAGNITUDE = 1e30
EPSILON_WORDS = ("*EPS*", "<eps>", "<epsilon>", "<s>", "</s>", "!NULL")
EXAMPLE = "((('a', -0.1, 1), ('the', -2.3, 1),), (('cat', 0, 1),),)"

_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_SCORE = rf"(?:{NUMBER}|-inf)"
_COMMA = r"\s*+,\s*+"
_SEPARATOR = r"\s*+(?:,\s*+|(?=\)))"
_SCORES = rf"{_SCORE}(?:{_COMMA}{_SCORE})*"
_NAMED_SCORE = re.compile(rf"u?({_STRING})\s*+:\s*+({_SCORE})")
_ARC = re.compile(
    rf"\(\s*+(?P<prefix>[ub]?)(?P<word>{_STRING}){_COMMA}(?:(?P<score>{_SCORE})"
    rf"|(?P<scores>{_SCORES}|[(\[]\s*+{_SCORES}\s*+,?\s*+[)\]])"
    rf"|\{{\s*+(?P<named_scores>(?:{_NAMED_SCORE.pattern}\s*+,?\s*+)*+)\}})"
    rf"(?:{_COMMA}[^\s,()=]++={_SCORE})*+"  # Moses gives a sparse feature the weight 0, unless it is tuned.
    rf"{_COMMA}(?P<distance>\d{{1,9}}+)\s*+,?\s*+\){_SEPARATOR}",
    re.ASCII,
)
_OPENING = re.compile(r"\s*+\(\s*+")
_NODE_END = re.compile(rf"\){_SEPARATOR}")
_LATTICE_END = re.compile(r"\)\s*+\Z")
_ESCAPE = re.compile(r"""\\['"\\tnr]|(?:\\x[0-9a-fA-F]{2})++|(?:\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8})++""")


class PlfArc(NamedTuple):
    """`scores` are as written. An unnamed one has its position from 1 as its name."""

    word: str
    scores: dict[str, float]
    end_node: int


type PlfLattice = list[list[PlfArc]]


def parse_plf(line: str, *, location: str) -> PlfLattice:
    """Parse one lattice in linear time."""
    if not line.strip():
        return []
    try:
        nodes = _parse_nodes(line, location)
    except UnicodeError as error:
        raise InputError(f"{location}: an escape in a word is no character ({error}). Write words as text.") from error
    while nodes and not nodes[-1]:  # Some writers list the final node.
        nodes.pop()
    _check_structure(nodes, location)
    return nodes


def _parse_nodes(line: str, location: str) -> PlfLattice:
    def skip_pattern(pattern: re.Pattern[str], position: int) -> int:
        if not (match := pattern.match(line, position)):
            raise InputError(
                f"{location}: invalid PLF lattice at character {position + 1}, {line[position : position + 30]!r}. "
                f"Expected a line such as {EXAMPLE}."
            )
        return match.end()

    nodes: PlfLattice = []
    position, arc_count = skip_pattern(_OPENING, 0), 0
    while not _LATTICE_END.match(line, position):
        position, arcs = skip_pattern(_OPENING, position), []
        while (match := _ARC.match(line, position)) and arc_count <= MAX_ARC_COUNT:
            arcs.append(PlfArc(_parse_word(match), _parse_scores(match), len(nodes) + int(match["distance"])))
            position, arc_count = match.end(), arc_count + 1
        nodes.append(arcs)
        if max(arc_count, len(nodes)) > MAX_ARC_COUNT:
            raise InputError(f"{location}: the lattice has more than {MAX_ARC_COUNT:,} arcs or nodes. Prune it.")
        position = skip_pattern(_NODE_END, position)
    return nodes


def _parse_word(arc: re.Match[str]) -> str:
    if (word := arc["word"][1:-1]) in EPSILON_WORDS:
        return ""
    return _ESCAPE.sub(lambda match: _decode_escapes(match[0], arc["prefix"]), word) if "\\" in word else word


def _decode_escapes(escapes: str, string_prefix: str) -> str:
    text = escapes.encode().decode("unicode_escape")
    if escapes[1] == "x" and string_prefix != "u":  # Python 2 writes the UTF-8 bytes of a `str`.
        with suppress(UnicodeDecodeError):
            text = text.encode("latin-1").decode()
    return re.sub("[\t\n\r]", " ", text.encode("utf-16", "surrogatepass").decode("utf-16"))


def _parse_scores(arc: re.Match[str]) -> dict[str, float]:
    if score := arc["score"]:
        return {"1": _parse_score(score)}
    if scores := arc["scores"]:
        return {str(number): _parse_score(score) for number, score in enumerate(re.findall(_SCORE, scores), 1)}
    return {name[1:-1]: _parse_score(score) for name, score in _NAMED_SCORE.findall(arc["named_scores"])}


def _parse_score(text: str) -> float:
    return ZERO_PROBABILITY_SCORE if text == "-inf" else float(text)


def _check_structure(nodes: PlfLattice, location: str) -> None:
    reachable_nodes = {0}
    for node, arcs in enumerate(nodes):
        for word, scores, end_node in arcs:
            if not node < end_node <= len(nodes):
                raise InputError(
                    f"{location}: the arc {word[:30]!r} of node {node} has the distance {end_node - node}. "
                    f"Expected 1 to {len(nodes) - node}, which reaches the last node."
                )
            if max(map(abs, scores.values()), default=0) > MAX_SCORE_MAGNITUDE:
                raise InputError(f"{location}: the score of the arc {word[:30]!r} of node {node} is out of range.")
            if node in reachable_nodes:
                reachable_nodes.add(end_node)
    if len(nodes) not in reachable_nodes:
        raise InputError(f"{location}: no path of the lattice reaches its last node. Check the arc distances.")
