"""Translation of a recogniser's alternatives: the consensus of the translations of its best paths."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from hf_robust_mt.evaluation.consensus import compute_agreements
from hf_robust_mt.lattices.lattice import Lattice, LatticePath, find_best_paths
from hf_robust_mt.translation.candidates import Candidate, remove_duplicates
from hf_robust_mt.translation.translator import Translator

# All values are selected on Fisher dev2. At equal cost, a beam of 3 beats more paths with a narrower beam.
PATH_COUNT, PATH_BEAM_COUNT = 6, 3
MAX_PATH_SCORE_DIFFERENCE = 4.0
# A translation's log weight is the scaled sum of its path's score and its own log probability, which is low for a path
# with recognition errors. A bonus per token offsets a part of the advantage that short translations have.
SCORE_SCALE, LENGTH_BONUS_FRACTION = 0.3, 0.5


def translate_lattices(
    translator: Translator, lattices: Iterable[Lattice], *, num_beams: int | None = None, batch_size: int | None = None
) -> list[list[Candidate]]:
    """Return the distinct candidates of each lattice, best first. A score is the agreement with the others.

    Args:
        num_beams: the beam size for each path. Defaults to `PATH_BEAM_COUNT`.
    """
    num_beams = num_beams or PATH_BEAM_COUNT
    path_lists = list(map(_select_paths, lattices))
    texts = list(dict.fromkeys(path.text for paths in path_lists for path in paths))
    candidate_lists = translator.generate_n_best_lists(
        texts, n_best=num_beams, num_beams=num_beams, batch_size=batch_size, first_line_number=None
    )
    candidates_by_text = dict(zip(texts, candidate_lists, strict=True))
    return [
        _rank_candidates([(path, candidate) for path in paths for candidate in candidates_by_text[path.text]])
        for paths in path_lists
    ]


def _select_paths(lattice: Lattice) -> list[LatticePath]:
    """An empty path has a translation with probability 1, so it is kept only where it is the best path."""
    best_path, *other_paths = find_best_paths(lattice, PATH_COUNT)
    min_score = best_path.score - MAX_PATH_SCORE_DIFFERENCE
    return [best_path, *(path for path in other_paths if path.score > min_score and path.text.strip())]


def _rank_candidates(pairs: Sequence[tuple[LatticePath, Candidate]]) -> list[Candidate]:
    first_candidate = pairs[0][1]
    # A copied path has probability 1 too.
    pairs = [pairs[0], *((path, candidate) for path, candidate in pairs[1:] if candidate.token_count)]
    token_bonus = -LENGTH_BONUS_FRACTION * first_candidate.log_probability / max(first_candidate.token_count, 1)
    log_weights = [
        SCORE_SCALE * (path.score + candidate.log_probability + token_bonus * candidate.token_count)
        for path, candidate in pairs
    ]
    max_log_weight = max(log_weights)
    weights = [math.exp(log_weight - max_log_weight) for log_weight in log_weights]
    total_weight = sum(weights)
    agreements = compute_agreements([item.text for _, item in pairs], [weight / total_weight for weight in weights])
    candidates = [replace(item, score=float(agreement)) for (_, item), agreement in zip(pairs, agreements, strict=True)]
    return remove_duplicates(sorted(candidates, key=attrgetter("score"), reverse=True))
