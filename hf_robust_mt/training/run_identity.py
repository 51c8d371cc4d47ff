"""The settings that a resumed run must repeat."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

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
