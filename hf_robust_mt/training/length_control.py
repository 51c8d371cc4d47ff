"""The length penalty of a trained model, fitted on validation data."""

import time
from collections.abc import Sequence

from accelerate.utils import gather_object

from hf_robust_mt.training.validation import Validator
from hf_robust_mt.translation.translator import DEFAULT_BEAM_COUNT


def fit_length_penalty(validator: Validator, penalties: Sequence[float], deadline: float) -> dict[str, float]:
    """Store the penalty with the best validation BLEU in the model, and return that validation's scores."""
    generation_config = validator.model.generation_config
    # Transformers refuses to save a penalty other than 1 without a beam.
    generation_config.num_beams = generation_config.num_beams or DEFAULT_BEAM_COUNT
    penalties = penalties if generation_config.num_beams > 1 else [1.0]
    metrics_by_penalty = {}
    for penalty in map(float, penalties):
        start_time, generation_config.length_penalty = time.monotonic(), penalty
        metrics_by_penalty[penalty] = validator.compute_translation_metrics()
        if any(gather_object([2 * time.monotonic() - start_time > deadline])):  # No time for another candidate.
            break
    best_penalty = max(metrics_by_penalty, key=lambda penalty: metrics_by_penalty[penalty]["bleu"])
    generation_config.length_penalty = best_penalty
    metrics = {f"eval_{name}": value for name, value in metrics_by_penalty[best_penalty].items()}
    return {"length_penalty": best_penalty, **metrics}
