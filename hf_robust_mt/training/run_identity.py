"""The settings that a resumed run must repeat."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

from hf_robust_mt.errors import InputError
from hf_robust_mt.training.recipe import Recipe

# Training arguments that a resumed run may change.
_OPERATIONAL_PREFIXES = (
    *("max_steps", "max_minutes", "num_train_epochs", "min_steps", "resume_", "save_", "eval_", "log", "report_to"),
    *("dataloader_", "disable_tqdm", "ddp_", "hub_", "push_to_hub", "run_name"),
)


def create_run_identity(recipe: Recipe, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings as a flat mapping, whose keys appear in error messages."""
    identity: dict[str, Any] = {}
    sections = asdict(recipe) | {"training": recipe.training | dict(overrides)}
    sections["noise"]["profile"] = recipe.noise.profile and repr(recipe.noise.profile)  # A digest of its text.
    for section, content in sections.items():
        if isinstance(content, dict):
            identity |= {
                f"{section}.{name}": value
                for name, value in content.items()
                if not (section == "training" and name.startswith(_OPERATIONAL_PREFIXES))
            }
        else:
            identity[section] = content
    return identity


def compute_model_fingerprint(model: nn.Module) -> str:
    """Hash the last values of each parameter, which differ between any two trained models."""
    values = [parameter.detach().flatten()[-16:].tolist() for parameter in model.parameters()]
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def check_run_identity(directory: Path, saved_identity: Mapping[str, Any], identity: Mapping[str, Any]) -> None:
    current_identity = json.loads(json.dumps(identity))
    for name in {**current_identity, **saved_identity}:
        if (saved_value := saved_identity.get(name)) != (current_value := current_identity.get(name)):
            raise InputError(
                f"{directory}: the directory belongs to a run with other settings: {name} was {saved_value} and is "
                f"{current_value}. Repeat the original command to resume, or give another --output-dir."
            )
