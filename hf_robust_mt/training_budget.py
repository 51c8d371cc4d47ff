"""The limits of a training run of an auxiliary model. They are outside `neural`, so that they do not import torch."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingBudget:
    """Training ends at the first limit that it reaches.

    Attributes:
        max_steps: defaults to a count that suits the model and the corpus.
        deadline: a `time.monotonic()` value.
    """

    max_steps: int | None = None
    deadline: float = math.inf
    seed: int = 42
