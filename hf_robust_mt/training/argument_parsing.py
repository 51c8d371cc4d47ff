"""Conversion of command-line options and recipe values to fields of `RobustSeq2SeqTrainingArguments`."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NoReturn

from transformers import HfArgumentParser

from hf_robust_mt.errors import InputError
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments

_UNSET = object()
# Setting a key implies these values, unless they are set together with it.
_IMPLIED_SETTINGS: dict[str, dict[str, Any]] = {
    "per_device_train_batch_size": {"max_tokens_per_batch": None},
    "num_train_epochs": {"min_steps": 0},
    "save_steps": {"save_strategy": "steps"},
    "eval_steps": {"eval_strategy": "steps"},
    "logging_steps": {"logging_strategy": "steps"},
    "metric_for_best_model": {"greater_is_better": None},
}


class TrainingSettingsParser(HfArgumentParser):
    """Parses only the fields that are given, so that a recipe can supply the others."""

    def __init__(self) -> None:
        super().__init__(RobustSeq2SeqTrainingArguments, add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See 'robust-mt train --help'.")

    def parse_settings(self, command_line: Sequence[str]) -> dict[str, Any]:
        namespace = argparse.Namespace(**{item.name: _UNSET for item in fields(RobustSeq2SeqTrainingArguments)})
        settings = vars(self.parse_args(command_line, namespace))
        return {name: value for name, value in settings.items() if value is not _UNSET}


def convert_training_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Check and convert scalars as on the command line. YAML 1.1 reads `no` as False."""
    command_line = [
        f"--{name}={'no' if value is False else value}"
        for name, value in settings.items()
        if not isinstance(value, dict | list | None)
    ]
    return {**settings, **TrainingSettingsParser().parse_settings(command_line)} if command_line else dict(settings)


def merge_training_settings(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge settings, with later layers taking precedence."""
    merged_settings = dict(layers[0])
    for layer in layers[1:]:
        for name in layer:
            merged_settings |= _IMPLIED_SETTINGS.get(name, {})
        merged_settings |= layer
    return merged_settings
