"""Limits of the search options. They are outside `translation`, so that checking them does not import torch."""

from hf_robust_mt.errors import InputError

MAX_BEAM_COUNT, MAX_MODEL_COUNT = 1000, 64
PRECISIONS = ("auto", "fp32", "bf16", "int8")


def check_model_count(model_count: int, *, noun: str = "models") -> None:
    if not 1 <= model_count <= MAX_MODEL_COUNT:
        raise InputError(f"expected 1 to {MAX_MODEL_COUNT} {noun}, received {model_count}")


def check_search_options(*, num_beams: int | None, n_best: int | None, batch_size: int | None) -> None:
    for name, value in (("num_beams", num_beams), ("n_best", n_best)):
        if value is not None and not 1 <= value <= MAX_BEAM_COUNT:
            raise InputError(f"{name} must be in [1, {MAX_BEAM_COUNT}], received {value}")
    if batch_size is not None and batch_size < 1:
        raise InputError(f"batch_size must be positive, received {batch_size}")
