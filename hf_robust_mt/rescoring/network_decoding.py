"""New translations from the confusion network of several (Rosti et al. 2008).

A path may join two words only where some system joins them, which keeps it fluent. Its score is the linear gain of
Tromble et al. (2008): for each of its n-grams, the weight of the systems that have it there, less a constant.
"""

import heapq
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import itemgetter

from hf_robust_mt.alignment.compounds import PartsByIndex, extract_letters
from hf_robust_mt.alignment.confusion_network import build_confusion_network
from hf_robust_mt.text.normalization import canonicalize_text

PATHS_PER_NODE, RESULT_COUNT = 6, 16
START_NODE = 0

# The score, the systems that share the last one and the last two edges as bit sets, and the text.
type Path = tuple[float, int, int, str]


class WeightSums(dict[int, float]):
    """A cache from a bit set of systems to the sum of their weights."""

    def __init__(self, weights: Sequence[float]) -> None:
        self._weights = weights

    def __missing__(self, systems: int) -> float:
        self[systems] = total = sum(weight for index, weight in enumerate(self._weights) if systems >> index & 1)
        return total


def decode_network(
    texts: Sequence[str],
    token_lists: Sequence[Sequence[str]],
    compounds: Sequence[PartsByIndex],
    weights: Sequence[float],
    *,
    word_cost: float,
) -> list[str]:
    """Return the best paths. The hypotheses are aligned in their order, and `weights` sum to 1.

    The parts of `compounds` are aligned one by one, and the node of a compound lies in the slot of its first part.
    """
    units = list(map(list_units, token_lists, compounds))
    slots = build_confusion_network([[word for word, _ in items] for items in units])
    node_ids: dict[tuple[int, str], int] = {}
    routes = [[START_NODE] for _ in texts]
    for slot_index, slot in enumerate(slots):
        for entries in slot.entries.values():
            for system, index in entries:
                if token := units[system][index][1]:
                    routes[system].append(node_ids.setdefault((slot_index, token), len(node_ids) + 1))
    # For each node and each predecessor: the systems that take that edge, and the text that it adds.
    edges: list[dict[int, tuple[int, str]]] = [{} for _ in range(len(node_ids) + 2)]
    for system, (route, text, tokens) in enumerate(zip(routes, texts, token_lists, strict=True)):
        for (source, target), piece in zip(pairwise([*route, len(edges) - 1]), _split_text(text, tokens), strict=True):
            systems, piece = edges[target].get(source, (0, piece))
            edges[target][source] = systems | 1 << system, piece
    return _search_paths(edges, WeightSums(weights), word_cost)


def list_units(tokens: Sequence[str], parts_by_index: PartsByIndex) -> list[tuple[str, str]]:
    """Return pairs of a word or part to align, and the canonical token that starts there, or an empty string."""
    units = list(map(_create_unit, tokens))
    for index, parts in sorted(parts_by_index.items(), reverse=True):
        first_part, *other_parts = map(extract_letters, parts)
        units[index : index + 1] = [(first_part, units[index][1]), *((part, "") for part in other_parts)]
    return units


@lru_cache(maxsize=2**15)
def _create_unit(token: str) -> tuple[str, str]:
    return extract_letters(token) or canonicalize_text(token), canonicalize_text(token)


def _split_text(text: str, tokens: Sequence[str]) -> list[str]:
    """Return each token with the whitespace before it, and an empty piece for the end."""
    ends = accumulate(tokens, lambda start, token: text.index(token, start) + len(token), initial=0)
    return [*(text[start:end] for start, end in pairwise(ends)), ""]


def _search_paths(edges: Sequence[dict[int, tuple[int, str]]], sums: WeightSums, word_cost: float) -> list[str]:
    node_paths: list[list[Path]] = [[(0.0, 0, 0, "")]]
    for node_edges in edges[1:-1]:
        node_gain, paths = sums[sum(systems for systems, _ in node_edges.values())] - word_cost, []
        for source, (systems, piece) in node_edges.items():
            systems *= source != START_NODE  # No n-gram includes the start.
            gain = node_gain + sums[systems]
            paths += [
                (score + gain + sums[systems & last] + sums[systems & last_two], systems, systems & last, text + piece)
                for score, last, last_two, text in node_paths[source]
            ]
        node_paths.append(paths if len(node_edges) == 1 else sorted(paths, reverse=True)[:PATHS_PER_NODE])
    final_paths = [path for source in edges[-1] for path in node_paths[source]]
    return [path[-1] for path in heapq.nlargest(RESULT_COUNT, final_paths, key=itemgetter(0))]
