"""The training arguments of each phase of a recipe, with defaults that suit the hardware."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from hf_robust_mt.errors import InputError
from hf_robust_mt.hardware import has_cpu_capability
from hf_robust_mt.training.argument_parsing import merge_training_settings
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments
from hf_robust_mt.training.recipe import Phase, Recipe

VALIDATION_METRICS = ("bleu", "ngram_precision", "loss", "perplexity")


def create_phase_arguments(
    recipe: Recipe, phase: Phase, overrides: Mapping[str, Any], output_directory: Path, *, has_validation: bool
) -> RobustSeq2SeqTrainingArguments:
    """The last phase saves checkpoints in `output_directory`, and an earlier one in a subdirectory."""
    settings = merge_training_settings(recipe.training, overrides, phase.training)
    settings["output_dir"] = str(output_directory if phase is recipe.phases[-1] else output_directory / phase.name)
    settings |= {"push_to_hub": False, "hub_token": None}  # Checkpoints pickle the arguments; `hub` does the upload.
    settings.setdefault("use_cpu", not torch.cuda.is_available())
    settings.setdefault("bf16", not settings.get("fp16") and has_native_bfloat16(use_cpu=settings["use_cpu"]))
    settings.setdefault("disable_tqdm", False)
    settings.setdefault("logging_nan_inf_filter", False)
    settings.setdefault("reserved_validation_count", 1 + len(recipe.length_penalties))
    if (max_steps := settings.get("max_steps", -1)) > 0:
        settings["max_steps"] = _compute_phase_step_count(recipe, phase, max_steps)
    if not has_validation or settings["eval_strategy"] == "no":
        settings |= {"eval_strategy": "no", "restart_after_evaluations": None, "metric_for_best_model": None}
    selects_checkpoint = settings.pop("load_best_model_at_end", True) and settings["metric_for_best_model"] is not None
    _resolve_metric_direction(settings)
    try:
        arguments = RobustSeq2SeqTrainingArguments(**settings)
    except (ValueError, TypeError, ImportError) as error:
        raise InputError(f"Invalid training arguments: {error}") from error
    if arguments.activation_checkpointing:
        raise InputError("The model does not support activation checkpointing. Lower --max-tokens-per-batch instead.")
    # The trainer saves at every evaluation, so the base class's constraint on the two intervals does not apply.
    arguments.load_best_model_at_end = selects_checkpoint
    # One process uses one GPU: several GPUs need `accelerate launch`, and never `nn.DataParallel`.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


def has_native_bfloat16(*, use_cpu: bool) -> bool:
    if use_cpu:
        return has_cpu_capability("avx512_bf16", "amx_bf16")
    return torch.cuda.is_bf16_supported(including_emulation=False)


def _compute_phase_step_count(recipe: Recipe, phase: Phase, max_steps: int) -> int:
    """Round cumulative shares, so that the counts sum to `max_steps`. Each phase takes at least one step."""
    start_fraction = sum(item.budget_fraction for item in recipe.phases[: recipe.phases.index(phase)])
    end_fraction = start_fraction + phase.budget_fraction
    return max(1, int(max_steps * end_fraction + 1e-6) - int(max_steps * start_fraction + 1e-6))


def _resolve_metric_direction(settings: dict[str, Any]) -> None:
    if (metric := settings["metric_for_best_model"]) is None:
        return
    if (metric := metric.removeprefix("eval_")) not in VALIDATION_METRICS:
        raise InputError(f"metric_for_best_model must be one of {', '.join(VALIDATION_METRICS)}; received {metric!r}")
    if settings.get("greater_is_better") is None:
        settings["greater_is_better"] = metric not in ("loss", "perplexity")
    if settings.get("prediction_loss_only") and metric not in ("loss", "perplexity"):
        raise InputError(f"prediction_loss_only requires metric_for_best_model loss or perplexity, received {metric}")
