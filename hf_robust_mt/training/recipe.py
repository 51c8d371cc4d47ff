"""Recipes: the model, tokenizer, noise and training settings of a run, read from YAML."""

import difflib
import inspect
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import yaml

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.specification import InputSpecification, open_binary_input
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.noise.config import NoiseConfig
from hf_robust_mt.training.argument_parsing import convert_training_settings, merge_training_settings
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments
from hf_robust_mt.training.noise_selection import CalibrationConfig
from hf_robust_mt.training.tokenizer_training import TokenizerConfig

BUILT_IN_RECIPES = ("default", "paper")
# The fine-tuning settings of each model type. T5 has larger weights than the others, and no label smoothing.
FINE_TUNING_SETTINGS = {
    RobustMTConfig.model_type: {"learning_rate": 1e-3},
    **{name: {"learning_rate": 3e-4, "label_smoothing_factor": 0.0} for name in ("t5", "mt5")},
}
OTHER_FINE_TUNING_SETTINGS = {"learning_rate": 5e-5}
# The corpus and the tokenizer determine the other fields of the model config.
MODEL_KEYS = [
    name
    for name in inspect.get_annotations(RobustMTConfig)
    if not name.endswith(("vocab_size", "token_id", "word_count", "is_encoder_decoder", "format_version"))
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Phase:
    """One trainer run, which starts from the best weights of the previous phase.

    Attributes:
        budget_fraction: the phase's share of max_steps and max_minutes.
        training: overrides the recipe's `training` section and the command line.
    """

    name: str = "training"
    budget_fraction: float = 1.0
    use_noise: bool = True
    training: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.replace("-", "_").isidentifier()):
            raise InputError(f"a phase name must consist of letters, digits, - and _; received {self.name!r}")
        if not isinstance(self.use_noise, bool):
            raise InputError(f"use_noise must be true or false, received {self.use_noise!r}")
        if not (isinstance(self.budget_fraction, int | float) and 0 < self.budget_fraction <= 1):
            raise InputError(f"budget_fraction must be in (0, 1], received {self.budget_fraction!r}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    """
    Attributes:
        base: the built-in recipe that supplies the settings which a file omits.
        model: `RobustMTConfig` fields.
        calibration: if set, noise that is calibrated on the validation set replaces `noise` where that is possible.
        training: `RobustSeq2SeqTrainingArguments` fields.
        length_penalties: the candidates from which validation BLEU selects; training uses the first.
        fine_tuning: overrides `training` in a run that starts from a trained model.
    """

    base: str
    model: dict[str, Any]
    tokenizer: TokenizerConfig
    noise: NoiseConfig
    calibration: CalibrationConfig | None
    punctuation_dropout: float
    length_penalties: list[float]
    training: dict[str, Any]
    fine_tuning: dict[str, Any]
    phases: list[Phase]

    def __post_init__(self) -> None:
        RobustMTConfig(**self.model)
        if not (isinstance(self.punctuation_dropout, int | float) and 0 <= self.punctuation_dropout <= 1):
            raise InputError(f"punctuation_dropout must be in [0, 1], received {self.punctuation_dropout!r}")
        penalties = self.length_penalties
        if not (isinstance(penalties, list) and penalties and all(type(item) in (int, float) for item in penalties)):
            raise InputError(f"length_penalties must be a non-empty list of numbers, received {penalties!r}")
        if not math.isclose(total := sum(phase.budget_fraction for phase in self.phases), 1):
            raise InputError(f"the budget_fraction values of the phases must sum to 1, received {total:g}")
        if len({phase.name for phase in self.phases}) < len(self.phases):
            raise InputError("the phases must have distinct names")

    def create_pretraining_recipe(self) -> Self:
        """Disable word noise, and keep only the phases without it if there are any."""
        phases = [phase for phase in self.phases if not phase.use_noise] or self.phases
        total = sum(phase.budget_fraction for phase in phases)
        phases = [replace(phase, budget_fraction=phase.budget_fraction / total) for phase in phases]
        return replace(self, noise=NoiseConfig(kind="none"), calibration=None, phases=phases)

    def create_fine_tuning_recipe(self, model_type: str) -> Self:
        settings = FINE_TUNING_SETTINGS.get(model_type, OTHER_FINE_TUNING_SETTINGS)
        training = merge_training_settings(self.training, settings, self.fine_tuning)
        return replace(self, training=training, phases=[Phase(name="fine-tuning")])


def load_recipe(name: str) -> Recipe:
    """Load `default`, `paper` or a YAML file that overrides one of them."""
    if name not in BUILT_IN_RECIPES and not Path(name).exists():
        raise InputError(f"{name}: no such recipe. Expected {', '.join(BUILT_IN_RECIPES)} or a YAML file.")
    try:
        content = {"base": name} if name in BUILT_IN_RECIPES else _read_recipe_file(name)
        _check_keys(content, _get_field_names(Recipe), "the recipe")
        if (base := content.get("base", "default")) not in BUILT_IN_RECIPES:
            raise InputError(f"base must be one of {', '.join(BUILT_IN_RECIPES)}; received {base!r}")
        defaults = _parse_yaml((Path(__file__).with_name("recipes") / f"{base}.yaml").read_text(encoding="utf-8"))
        return _create_recipe(defaults, content, base)
    except (OSError, ValueError, yaml.YAMLError) as error:
        message = " ".join(str(error).split())
        raise InputError(message if message.startswith(f"{name}:") else f"{name}: {message}") from error


def _create_recipe(defaults: dict[str, Any], overrides: dict[str, Any], base: str) -> Recipe:
    content = {"phases": [{}], **defaults, **overrides, "base": base}
    for section, keys in (
        ("model", MODEL_KEYS),
        ("tokenizer", _get_field_names(TokenizerConfig)),
        ("noise", _get_field_names(NoiseConfig)),
    ):
        content[section] = defaults[section] | _check_keys(overrides.get(section) or {}, keys, section)
    content["tokenizer"], content["noise"] = TokenizerConfig(**content["tokenizer"]), NoiseConfig(**content["noise"])
    # A file that names its own noise is not calibrated, unless it also has a calibration section.
    calibration = overrides.get("calibration", None if overrides.get("noise") else defaults.get("calibration"))
    if calibration is not None:
        calibration = CalibrationConfig(**_check_keys(calibration, _get_field_names(CalibrationConfig), "calibration"))
    content["calibration"] = calibration
    for section in ("training", "fine_tuning"):
        content[section] = merge_training_settings(defaults[section], _read_training_section(overrides, section))
    if not isinstance(content["phases"], list):
        raise InputError(f"phases must be a list, received {content['phases']!r}")
    content["phases"] = [_create_phase(phase) for phase in content["phases"]]
    return Recipe(**content)


def _create_phase(content: Any) -> Phase:
    content = dict(_check_keys(content, _get_field_names(Phase), "a phase"))
    content["training"] = _read_training_section(content, "training")
    return Phase(**content)


def _read_training_section(parent: Mapping[str, Any], section: str) -> dict[str, Any]:
    settings = _check_keys(parent.get(section) or {}, _get_field_names(RobustSeq2SeqTrainingArguments), section)
    return convert_training_settings(settings)


class _UniqueKeyLoader(yaml.SafeLoader):
    """`safe_load` keeps only the last value of a repeated key, which would drop a whole section."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        names = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in names:
                raise InputError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}. Merge the two.")
            names.add(key.value)
        return node


# YAML 1.1 reads a number such as 5e-2, which has no decimal point, as a string.
_UniqueKeyLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), None)


def _parse_yaml(text: str) -> Any:
    return yaml.load(text, _UniqueKeyLoader) or {}


def _read_recipe_file(name: str) -> Any:
    with open_binary_input(specification := InputSpecification(name, None)) as stream:
        return _parse_yaml("\n".join(LineReader(stream, specification)))


def _get_field_names(dataclass_type: type) -> list[str]:
    return [item.name for item in fields(dataclass_type) if item.init]


def _check_keys(mapping: Any, known_keys: Collection[str], location: str) -> dict[str, Any]:
    if not isinstance(mapping, dict):
        raise InputError(f"{location} must be a mapping of keys to values, received {str(mapping)[:80]!r}")
    for key in mapping:
        if key not in known_keys:
            suggestions = known_keys if len(known_keys) < 15 else difflib.get_close_matches(str(key), known_keys, 3, 0)
            raise InputError(f"unknown key {key!r} in {location}. Known keys include {', '.join(suggestions)}.")
    return mapping
