"""The training loop of the auxiliary models: punctuators and neural language models."""

import logging
import time
from collections.abc import Callable

import torch
from accelerate import PartialState
from torch import Tensor, nn
from tqdm import tqdm

from hf_robust_mt.errors import InputError
from hf_robust_mt.training_budget import TrainingBudget

logger = logging.getLogger(__name__)

WARMUP_FRACTION, WEIGHT_DECAY, MAX_GRADIENT_NORM = 0.05, 0.01, 1.0
SAVE_SECONDS = 4.0  # Reserved within a time limit, for the save and the interpreter's exit.
LOG_COUNT = 10


def optimize_model(
    model: nn.Module,
    compute_loss: Callable[[], Tensor],
    budget: TrainingBudget,
    *,
    default_step_count: int,
    learning_rate: float,
) -> None:
    """Minimize `compute_loss`, which samples a batch. The rate rises, then falls to 0 at the end of `budget`."""
    has_bfloat16 = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    device = PartialState().device
    torch.set_flush_denormal(True)  # Denormal gradients slow a CPU down severalfold.
    model.to(device).train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    max_steps, start_time = budget.max_steps or default_step_count, time.monotonic()
    if (time_limit := budget.deadline - SAVE_SECONDS - start_time) <= 0:
        raise InputError("the time limit ended before the first training step. Raise --max-minutes.")
    step, logged_progress, losses = 0, 0.0, []
    with tqdm(total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", leave=False, disable=None) as progress_bar:
        while (progress := max((step + 0.5) / max_steps, (time.monotonic() - start_time) / time_limit)) < 1:
            factor = min(progress / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION))
            optimizer.param_groups[0]["lr"] = learning_rate * factor
            with torch.autocast("cuda", torch.bfloat16, enabled=has_bfloat16):
                loss = compute_loss()
            loss.backward()
            if torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM).isfinite():
                optimizer.step()
            optimizer.zero_grad()
            step += 1
            losses.append(loss.item())
            progress_bar.update(progress - progress_bar.n)
            if progress - logged_progress >= 1 / LOG_COUNT and progress_bar.disable:
                logger.info("%3.0f%% step %d: loss %.4f", 100 * progress, step, sum(losses) / len(losses))
                logged_progress, losses = progress, []
    model.eval()
