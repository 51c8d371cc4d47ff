"""Selection of good and dissimilar systems for a combination (Kazi et al. 2015, section 2.6)."""

from collections.abc import Sequence
from typing import Any

import kmedoids
import numpy as np

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.scores import collect_system_statistics
from hf_robust_mt.rescoring.optimizer import Matrix

MAX_SELECTION_BLEU_GAP = 3.0

type Outputs = Sequence[Sequence[str]]


def score_systems(outputs: Outputs, reference_sets: Outputs, options: dict[str, Any]) -> Matrix:
    return np.array(
        [item.compute_scores().bleu for item in collect_system_statistics(outputs, reference_sets, **options)]
    )


def select_systems(outputs: Outputs, scores: Matrix | None, count: int, **scoring_options: Any) -> list[int]:
    """Cluster the good systems by k-medoids on 1 - BLEU. Return the best of each cluster, or else its medoid."""
    if not 1 <= count <= len(outputs):
        raise InputError(f"--select must be in [1, {len(outputs)}], the number of systems; received {count}")
    indices = np.arange(len(outputs))
    if scores is not None:
        indices = np.flatnonzero(scores >= min(scores.max() - MAX_SELECTION_BLEU_GAP, np.sort(scores)[-count]))
    systems = [outputs[index] for index in indices.tolist()]
    bleu = np.zeros((len(systems), len(systems)))
    for row, system in zip(bleu, systems, strict=True):
        row[:] = score_systems(systems, [system], scoring_options) if any(map(str.strip, system)) else 0
    clusters = kmedoids.pam(1 - (bleu + bleu.T) / 200, count)
    if scores is None:
        return sorted(indices[clusters.medoids].tolist())
    groups = (indices[clusters.labels == label] for label in np.unique(clusters.labels))
    return sorted(int(group[scores[group].argmax()]) for group in groups)
