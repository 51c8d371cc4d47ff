"""The training loop of the auxiliary models: punctuators and neural language models."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import torch
from accelerate import PartialState
from torch import Tensor, nn

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.model_directory import TrainingDirectory, synchronize_files
from hf_robust_mt.neural.interruption import MAX_UNSAVED_SECONDS, SignalMonitor
from hf_robust_mt.neural.saving import guard_model_write
from hf_robust_mt.progress import track_progress
from hf_robust_mt.signals import raise_interruption
from hf_robust_mt.training_budget import TrainingBudget

logger = logging.getLogger(__name__)

WARMUP_FRACTION, WEIGHT_DECAY, MAX_GRADIENT_NORM = 0.05, 0.01, 1.0
SAVE_SECONDS = 4.0  # Reserved within a time limit, for the save and the interpreter's exit.
LOG_COUNT = 10
CHECKPOINT_FILE_NAME = "checkpoint.pt"


@dataclass(slots=True)
class LoopPosition:
    step: int = 0
    elapsed_seconds: float = 0.0
    is_finished: bool = False


def optimize_model[Batch](
    model: nn.Module,
    batches: Iterator[Batch],
    compute_loss: Callable[[Batch], Tensor],
    *,
    budget: TrainingBudget,
    directory: TrainingDirectory,
    identity: Mapping[str, Any],
    default_step_count: int,
    learning_rate: float,
) -> None:
    """Minimize `compute_loss`. The rate rises, then falls to 0 at the end of `budget`.

    Args:
        batches: endless, and independent of the global random state, since a resume skips those that were used.
        directory: stores a checkpoint on a termination signal, every `MAX_UNSAVED_SECONDS` and at the end.
        identity: the data and the settings that a resume must repeat.
    """
    has_bfloat16 = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    torch.set_flush_denormal(True)  # Denormal gradients slow a CPU down severalfold.
    model.to(PartialState().device).train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    directory.claim_resume_state({**identity, "--seed": budget.seed, "--max-steps": budget.max_steps})
    position = _load_checkpoint(directory, model, optimizer)
    next(islice(batches, position.step, position.step), None)
    max_steps, save_time = budget.max_steps or default_step_count, time.monotonic()
    if (time_limit := budget.deadline - SAVE_SECONDS - save_time) <= 0:
        raise InputError("the time limit ended before the first training step. Raise --max-minutes.")
    start_time, logged_progress, losses, monitor = save_time - position.elapsed_seconds, 0.0, [], SignalMonitor()
    with monitor.defer_signals(), track_progress("Training", unit="percent") as task:
        while not (position.is_finished or monitor.signal_number):
            position.elapsed_seconds = time.monotonic() - start_time
            if (progress := max((position.step + 0.5) / max_steps, position.elapsed_seconds / time_limit)) >= 1:
                position.is_finished = True
                break
            if time.monotonic() - save_time > MAX_UNSAVED_SECONDS:
                _save_checkpoint(directory, model, optimizer, position)
                save_time = time.monotonic()
            factor = min(progress / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION))
            optimizer.param_groups[0]["lr"] = learning_rate * factor
            with torch.autocast("cuda", torch.bfloat16, enabled=has_bfloat16):
                loss = compute_loss(next(batches))
            loss.backward()
            if torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM).isfinite():
                optimizer.step()
            optimizer.zero_grad()
            position.step, task.count = position.step + 1, 100 * progress
            losses.append(loss.item())
            if progress - logged_progress >= 1 / LOG_COUNT:
                logger.info("%3.0f%% step %d: loss %.4f", 100 * progress, position.step, sum(losses) / len(losses))
                logged_progress, losses = progress, []
        _save_checkpoint(directory, model, optimizer, position)
    if monitor.signal_number:
        logger.info("Interrupted at step %d. Repeat the command to resume.", position.step)
        raise_interruption(monitor.signal_number)
    model.eval()


def _save_checkpoint(
    directory: TrainingDirectory, model: nn.Module, optimizer: torch.optim.Optimizer, position: LoopPosition
) -> None:
    content = {
        "position": asdict(position),
        "model": model.state_dict(),
        "optimizer": None if position.is_finished else optimizer.state_dict(),
        "random_state": torch.get_rng_state(),
        "cuda_random_state": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
    }
    with guard_model_write(directory.path):
        torch.save(content, staged_path := directory.work_directory / CHECKPOINT_FILE_NAME)
        synchronize_files(directory.work_directory)
        staged_path.replace(directory.resume_directory / CHECKPOINT_FILE_NAME)


def _load_checkpoint(directory: TrainingDirectory, model: nn.Module, optimizer: torch.optim.Optimizer) -> LoopPosition:
    if not (path := directory.resume_directory / CHECKPOINT_FILE_NAME).exists():
        return LoopPosition()
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        position = LoopPosition(**content["position"])
        model.load_state_dict(content["model"])
        if not position.is_finished:
            optimizer.load_state_dict(content["optimizer"])
    except (OSError, EOFError, RuntimeError, LookupError, TypeError, ValueError, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: the checkpoint is damaged. Delete it to train from the start.") from error
    torch.set_rng_state(content["random_state"])
    if content["cuda_random_state"] is not None and torch.cuda.is_initialized():
        torch.cuda.set_rng_state(content["cuda_random_state"])
    logger.info("Resuming from step %d", position.step)
    return position
