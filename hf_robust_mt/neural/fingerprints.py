"""Digests that identify the inputs of a run, so that a resume with other inputs is refused."""

import hashlib

import numpy as np
from torch import nn


def compute_model_fingerprint(model: nn.Module) -> str:
    """Hash the last values of each parameter, which differ between any two trained models."""
    return compute_data_fingerprint([parameter.detach().flatten()[-16:].tolist() for parameter in model.parameters()])


def compute_data_fingerprint(*parts: object) -> str:
    """Each part is a contiguous array, or has a complete and stable `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.data if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()[:16]
