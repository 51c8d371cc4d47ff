"""The overrides of `Seq2SeqTrainer` that keep a run safe: from kills, signals, non-finite gradients and Hub pushes."""

import logging
import math
import shutil
import time
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import Seq2SeqTrainer

from hf_robust_mt.errors import TrainingError
from hf_robust_mt.neural.interruption import MAX_UNSAVED_SECONDS, SignalMonitor, find_maxima
from hf_robust_mt.neural.loading import silence_transformers
from hf_robust_mt.neural.saving import guard_model_write
from hf_robust_mt.signals import raise_interruption
from hf_robust_mt.training.checkpoints import (
    STAGING_DIRECTORY_NAME,
    CheckpointRecord,
    delete_old_checkpoints,
    publish_checkpoint,
)
from hf_robust_mt.upload import upload_model

logger = logging.getLogger(__name__)

MAX_SKIPPED_STEP_COUNT = 10


class FaultTolerantTrainer(Seq2SeqTrainer):
    """A subclass supplies `create_checkpoint_record`."""

    def create_checkpoint_record(self) -> CheckpointRecord:
        """Every process calls this."""
        raise NotImplementedError

    def train(self, resume_from_checkpoint: str | None = None, *args: Any, **kwargs: Any) -> Any:
        self._checkpoint_directories = [Path(self.args.output_dir)]
        if resume_from_checkpoint is not None:
            self._checkpoint_directories.append(Path(resume_from_checkpoint).parent)
        self._signal_monitor, self._skipped_step_count, self._is_staging = SignalMonitor(), 0, False
        # The base class would rotate before a checkpoint is complete, and delete directories that are not ours.
        self._max_checkpoint_count, self.args.save_total_limit = self.args.save_total_limit, None
        try:
            with self._signal_monitor.defer_signals():
                output = super().train(resume_from_checkpoint, *args, **kwargs)
                if signal_number := find_maxima([self._signal_monitor.signal_number], self.args.device)[0]:
                    raise_interruption(signal_number)
                return output
        finally:
            self.args.save_total_limit = self._max_checkpoint_count

    def _init_training_state(self, max_steps: int, *args: Any, **kwargs: Any) -> Any:
        with silence_transformers():  # It warns that the checkpoint's intervals apply, which the next line undoes.
            position = super()._init_training_state(max_steps, *args, **kwargs)
        self.state.compute_steps(self.args, max_steps)
        if self.state.global_step:
            self.args.eval_on_start = False
        self._register_save()
        return position

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> Any:
        self._handle_interruption()
        try:
            return super().get_batch_samples(*args, **kwargs)
        except Exception:
            if self.args.world_size == 1:  # A signal to the process group also ends the data loader's workers.
                self._handle_interruption()
            raise

    def _handle_interruption(self) -> None:
        """Before a step, the evaluations of the previous one are done, so a resume from here is exact."""
        is_overdue = self.args.save_strategy != "no" and time.monotonic() - self._save_time > MAX_UNSAVED_SECONDS
        signal_number, needs_save = find_maxima([self._signal_monitor.signal_number, int(is_overdue)], self.args.device)
        if (
            (signal_number or needs_save)
            and self.state.global_step != self._saved_step
            and not self._skipped_step_count
        ):
            self._save_checkpoint(self.model, None, is_interim=not self.args.save_only_model)
        if signal_number:
            remedy = "" if self.args.save_only_model else " Repeat the command to resume."
            logger.info("Interrupted at step %d.%s", self.state.global_step, remedy)
            raise_interruption(signal_number)

    def training_step(self, *args: Any, **kwargs: Any) -> Tensor:
        """The loss of a skipped step must not make every later mean non-finite."""
        return super().training_step(*args, **kwargs).nan_to_num(posinf=0, neginf=0)

    def _get_grad_norm(self, model: Any, grad_norm: Any = None) -> Any:
        """Gradients are equal on all processes here, so all skip the same steps."""
        grad_norm, scaler = super()._get_grad_norm(model, grad_norm), self.accelerator.scaler
        # In float16, the scaler skips an overflow and lowers its scale.
        if grad_norm is None or math.isfinite(grad_norm) or (scaler is not None and scaler.get_scale() > 1):
            self._skipped_step_count = 0
            return grad_norm
        self._skipped_step_count += 1
        logger.warning("warning: step %d is skipped, since its gradient is not finite", self.state.global_step + 1)
        if self._skipped_step_count == MAX_SKIPPED_STEP_COUNT:
            raise self._create_divergence_error()
        if scaler is None:
            model.zero_grad()  # The optimizer leaves a parameter without a gradient as it is.
        return grad_norm

    def _create_divergence_error(self) -> TrainingError:
        return TrainingError(
            f"{self._skipped_step_count} consecutive gradients were not finite. The checkpoints are unchanged. "
            "Train with a lower --learning-rate, in another --output-dir."
        )

    def _maybe_log_save_evaluate(self, *args: Any, **kwargs: Any) -> None:
        control = self.control
        if self._skipped_step_count > 1 and control.should_training_stop:
            raise self._create_divergence_error()
        if self._skipped_step_count and not control.should_training_stop:  # The weights may have diverged.
            control.should_save = control.should_evaluate = False
        # A checkpoint at the end of an epoch must follow that epoch's evaluation, which a resume does not repeat.
        awaits_evaluation = (
            self.args.eval_strategy == "epoch" and self.state.epoch % 1 == 0 and not control.should_evaluate
        )
        defers_save = control.should_save and awaits_evaluation
        control.should_save &= not defers_save
        super()._maybe_log_save_evaluate(*args, **kwargs)
        self.control.should_save |= defers_save

    def _get_output_dir(self, trial: Any) -> str:
        directory = super()._get_output_dir(trial)
        return str(Path(directory, STAGING_DIRECTORY_NAME)) if getattr(self, "_is_staging", False) else directory

    def _register_save(self) -> None:
        """Also locate the best checkpoint, whose stored path is wrong once the output directory has moved."""
        self._saved_step, self._save_time = self.state.global_step, time.monotonic()
        name = f"checkpoint-{self.state.best_global_step}"
        paths = (directory / name for directory in self._checkpoint_directories)
        self.state.best_model_checkpoint = next((str(path) for path in paths if path.is_dir()), None)

    def _save_checkpoint(self, model: Any, trial: Any, *, is_interim: bool = False) -> None:
        """An interim checkpoint is not one that the arguments ask for, so the next one replaces it."""
        directory = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
        staging_directory = directory.with_name(STAGING_DIRECTORY_NAME)
        if self.args.should_save:
            shutil.rmtree(staging_directory, ignore_errors=True)
        self.accelerator.wait_for_everyone()
        with guard_model_write(directory):
            self._is_staging = True
            try:
                super()._save_checkpoint(model, trial)
            finally:
                self._is_staging = False
            record = self.create_checkpoint_record()
            self.accelerator.wait_for_everyone()
            if self.args.should_save:
                publish_checkpoint(staging_directory / directory.name, directory, record, is_interim=is_interim)
                best_directory = directory.with_name(f"checkpoint-{self.state.best_global_step}")
                delete_old_checkpoints(directory.parent, self._max_checkpoint_count, [directory, best_directory])
                shutil.rmtree(staging_directory)
        self.accelerator.wait_for_everyone()
        self._register_save()

    def init_hf_repo(self, *args: Any, **kwargs: Any) -> None:
        """`push_to_hub` creates the repository."""

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """Checkpoints hold the training arguments, and are never uploaded."""

    def push_to_hub(
        self,
        commit_message: str | None = None,
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **_card_options: Any,
    ) -> str | None:
        """Upload only the model, tokenizer, code and card, privately unless `private` or its default is False."""
        if not self.is_world_process_zero():
            return None
        return upload_model(
            self.model,
            self.data_collator.tokenizer,
            self.args.hub_model_id or Path(self.args.output_dir).resolve().name,
            card_directory=Path(self.args.output_dir),
            is_public=(self.args.hub_private_repo if private is None else private) is False,
            token=token or self.args.hub_token,
            commit_message=commit_message,
            revision=revision or self.args.hub_revision,
        )
