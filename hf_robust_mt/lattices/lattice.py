"""The lattice type, and its most probable word sequences."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple


class Arc(NamedTuple):
    """`word` is empty for an epsilon arc, and `score` is a natural logarithm."""

    word: str
    score: float
    end_node: int


class LatticePath(NamedTuple):
    text: str
    score: float


# The outgoing arcs of each node, in topological order. The final node is `len(lattice)`.
type Lattice = Sequence[Sequence[Arc]]


def find_best_paths(lattice: Lattice, path_count: int) -> list[LatticePath]:
    """Return up to `path_count` distinct word sequences, best first, in O(arc_count * path_count) time.

    Paths with equal words add their probabilities, as far as they are among the best at each node.
    """
    # A suffix is the index of its (first word, remaining suffix) link; index 0 is the empty suffix.
    links: list[tuple[str, int]] = [("", 0)]
    suffixes_by_link = {links[0]: 0}
    best_suffixes: list[list[tuple[int, float]]] = [[] for _ in lattice] + [[(0, 0.0)]]
    for node in reversed(range(len(lattice))):
        scores: dict[tuple[str, int], float] = {}
        for word, arc_score, end_node in lattice[node]:
            for suffix, suffix_score in best_suffixes[end_node]:
                link, score = (word, suffix) if word else links[suffix], arc_score + suffix_score
                scores[link] = _add_log_probabilities(scores[link], score) if link in scores else score
        for link in heapq.nlargest(path_count, scores, key=scores.__getitem__):
            if (suffix := suffixes_by_link.setdefault(link, len(links))) == len(links):
                links.append(link)
            best_suffixes[node].append((suffix, scores[link]))
    return [LatticePath(_join_suffix_words(links, suffix), score) for suffix, score in best_suffixes[0]]


def _add_log_probabilities(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))


def _join_suffix_words(links: Sequence[tuple[str, int]], suffix: int) -> str:
    words = []
    while suffix:
        word, suffix = links[suffix]
        words.append(word)
    return " ".join(words)
