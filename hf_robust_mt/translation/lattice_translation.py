"""Translation of a recogniser's alternatives: the consensus of the translations of its best paths."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from hf_robust_mt.evaluation.consensus import compute_agreements
from hf_robust_mt.lattices.lattice import Lattice, LatticePath, find_best_paths
from hf_robust_mt.translation.candidates import Candidate, remove_duplicates
from hf_robust_mt.translation.translator import Translator

# The fixed cost is better spent on more paths than on a wider beam for each.
PATH_COUNT, PATH_BEAM_COUNT = 6, 3
# A translation's log weight is linear in the score of its path and in its own log probability, which is low for a
# path with recognition errors. Both weights are fitted on Fisher dev2.
PATH_SCORE_WEIGHT, TRANSLATION_SCORE_WEIGHT = 0.2, 0.26


def translate_lattices(
    translator: Translator, lattices: Iterable[Lattice], *, num_beams: int | None = None, batch_size: int | None = None
) -> list[list[Candidate]]:
    """Return the distinct candidates of each lattice, best first. A score is the agreement with the others.

    Args:
        num_beams: the beam size for each path. Defaults to `PATH_BEAM_COUNT`.
    """
    num_beams = num_beams or PATH_BEAM_COUNT
    path_lists = [find_best_paths(lattice, PATH_COUNT) for lattice in lattices]
    texts = list(dict.fromkeys(path.text for paths in path_lists for path in paths))
    candidate_lists = translator.generate_n_best_lists(
        texts, n_best=num_beams, num_beams=num_beams, batch_size=batch_size, first_line_number=None
    )
    candidates_by_text = dict(zip(texts, candidate_lists, strict=True))
    return [
        _rank_candidates([(path, candidate) for path in paths for candidate in candidates_by_text[path.text]])
        for paths in path_lists
    ]


def _rank_candidates(pairs: Sequence[tuple[LatticePath, Candidate]]) -> list[Candidate]:
    log_weights = [
        PATH_SCORE_WEIGHT * path.score + TRANSLATION_SCORE_WEIGHT * candidate.log_probability
        for path, candidate in pairs
    ]
    max_log_weight = max(log_weights)
    weights = [math.exp(log_weight - max_log_weight) for log_weight in log_weights]
    total_weight = sum(weights)
    agreements = compute_agreements([item.text for _, item in pairs], [weight / total_weight for weight in weights])
    candidates = [replace(item, score=agreement) for (_, item), agreement in zip(pairs, agreements, strict=True)]
    return remove_duplicates(sorted(candidates, key=attrgetter("score"), reverse=True))
