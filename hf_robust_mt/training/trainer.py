"""The `Seq2SeqTrainer` subclass."""

import math
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, SequentialSampler
from transformers import PrinterCallback, ProgressCallback, Seq2SeqTrainingArguments
from transformers.trainer_utils import EvalLoopOutput

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.model_directory import CONFIG_FILE_NAME
from hf_robust_mt.modeling.generation import GENERATION_DEFAULTS
from hf_robust_mt.modeling.loss import IGNORED_LABEL
from hf_robust_mt.neural.interruption import detach_worker
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments, extend_arguments
from hf_robust_mt.training.batching import (
    KeyedDataset,
    LengthSortedBatchSampler,
    measure_token_lengths,
    select_fitting_examples,
)
from hf_robust_mt.training.checkpoints import (
    CheckpointRecord,
    find_last_checkpoint,
    read_record,
)
from hf_robust_mt.training.collator import DataCollatorForNoisySeq2Seq
from hf_robust_mt.training.objective import MeanLossTrainer
from hf_robust_mt.training.progress import ProgressReporter
from hf_robust_mt.training.schedule import ScheduleState, TrainingSchedule, create_timed_scheduler, get_selection_metric
from hf_robust_mt.training.validation import Validator


class RobustSeq2SeqTrainer(MeanLossTrainer):
    """Trains any sequence-to-sequence model on text columns through `DataCollatorForNoisySeq2Seq`.

    It adds length-sorted batches, per-example noise keys that make a resume exact, and the options of
    `RobustSeq2SeqTrainingArguments`; plain `Seq2SeqTrainingArguments` work too. Without `compute_metrics`,
    evaluation reports loss, perplexity and lowercase BLEU, n-gram precision and length ratio.

    Args:
        checkpoint_metadata: JSON values stored in each checkpoint.
    """

    args: RobustSeq2SeqTrainingArguments
    lr_scheduler: Any

    def __init__(
        self,
        model: Any = None,
        args: Seq2SeqTrainingArguments | None = None,
        *positional: Any,
        checkpoint_metadata: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        args = extend_arguments(args or RobustSeq2SeqTrainingArguments())
        args.remove_unused_columns = False
        super().__init__(model, args, *positional, **kwargs)
        if not isinstance(self.data_collator, DataCollatorForNoisySeq2Seq):
            raise InputError(f"data_collator must be a DataCollatorForNoisySeq2Seq, received {self.data_collator!r}")
        self.checkpoint_metadata = checkpoint_metadata or {}
        if self.model.generation_config.max_length is None:  # `prediction_step` would store a limit of 20 tokens.
            position_count = getattr(self.model.config, "max_position_embeddings", None)
            self.model.generation_config.max_length = position_count or GENERATION_DEFAULTS["max_length"]
        self.schedule = TrainingSchedule()
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        # The schedule runs directly after the default flow, so that other callbacks can override both.
        self.callback_handler.callbacks.insert(1, self.schedule)
        self.add_callback(ProgressReporter(self.schedule))

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        """With `resume_from_checkpoint=True`, resume from the last complete checkpoint in `output_dir`."""
        checkpoint = Path(resume_from_checkpoint) if not isinstance(resume_from_checkpoint, bool | None) else None
        if resume_from_checkpoint is True and not (checkpoint := find_last_checkpoint(Path(self.args.output_dir))):
            raise InputError(f"{self.args.output_dir}: no complete checkpoint to resume from")
        initial_state = ScheduleState(validation_seconds=self.schedule.state.validation_seconds)
        self.schedule.start_clock(read_record(checkpoint).schedule if checkpoint else initial_state)
        output = super().train(str(checkpoint) if checkpoint else None, *args, **kwargs)
        self.schedule.collect_token_counts()
        state = self.schedule.state
        output.metrics["train_target_tokens"] = state.target_token_count
        output.metrics["train_step_seconds"] = state.training_seconds
        output.metrics["train_target_tokens_per_second"] = state.target_token_count / state.training_seconds
        return output

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        """safetensors ignores the umask, so the weights get the mode of the config."""
        super().save_model(output_dir, *args, **kwargs)
        directory = Path(output_dir or self.args.output_dir)
        for path in directory.glob("model*.safetensors") if self.args.should_save else ():
            with suppress(OSError):  # Some network and FAT file systems have no modes.
                shutil.copymode(directory / CONFIG_FILE_NAME, path)

    def get_train_dataloader(self) -> DataLoader:
        """Return this process's batches. The sampler shards them, since they differ in size."""
        args = self.args
        lengths = measure_token_lengths(self.train_dataset, self.data_collator.tokenizer)
        example_indices = select_fitting_examples(lengths, self.data_collator.position_count)
        self.batch_sampler = LengthSortedBatchSampler(
            lengths if example_indices is None else lengths[example_indices],
            example_indices=example_indices,
            max_token_count=args.max_tokens_per_batch,
            max_sentence_count=self._train_batch_size,
            seed=args.seed if args.data_seed is None else args.data_seed,
            process_index=args.process_index,
            process_count=args.world_size,
        )
        return DataLoader(
            KeyedDataset(self.train_dataset),
            batch_sampler=self.batch_sampler,
            collate_fn=self.data_collator,
            num_workers=args.dataloader_num_workers,
            pin_memory=args.dataloader_pin_memory and args.device.type == "cuda",
            persistent_workers=args.dataloader_persistent_workers,
            prefetch_factor=args.dataloader_prefetch_factor,
            multiprocessing_context=args.dataloader_multiprocessing_context,
            worker_init_fn=detach_worker,
            generator=torch.Generator(),  # Starting an epoch must not advance the generator that dropout uses.
        )

    def set_initial_training_values(self, args: Any, dataloader: DataLoader) -> Any:
        steps_per_epoch = math.ceil(len(dataloader) / args.gradient_accumulation_steps)
        if args.max_steps < 0 and args.num_train_epochs * steps_per_epoch < args.min_steps:
            args.max_steps = args.min_steps
        return super().set_initial_training_values(args, dataloader)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        if self.lr_scheduler is None and self.args.max_minutes is not None:
            self.lr_scheduler = create_timed_scheduler(optimizer or self.optimizer, self.args, self.schedule)
            self._created_lr_scheduler = True
        return super().create_scheduler(num_training_steps, optimizer)

    def _run_epoch(self, **kwargs: Any) -> None:
        if self.schedule.is_finished(self.args, self.state):  # The run resumed from its own last step.
            self.control.should_training_stop = True
            return
        self.batch_sampler.epoch = kwargs["epoch"]
        self._update_noise_start()
        super()._run_epoch(**kwargs)

    def _update_noise_start(self) -> None:
        """Fix the first noisy batch in advance, so that it does not depend on how far the loader has read ahead."""
        args = self.args
        if args.max_minutes is not None and self.schedule.state.progress >= args.noise_start_fraction:
            self.batch_sampler.clean_batch_count = 0
            return
        steps_per_epoch = math.ceil(len(self.batch_sampler) / args.gradient_accumulation_steps)
        epoch, step = divmod(math.ceil(args.noise_start_fraction * self.state.max_steps), steps_per_epoch)
        self.batch_sampler.clean_batch_count = epoch * len(self.batch_sampler) + step * args.gradient_accumulation_steps

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: torch.device) -> Any:
        self.schedule.start_step()
        self._update_noise_start()
        batches, label_count = super().get_batch_samples(epoch_iterator, num_batches, device)
        self.schedule.local_token_count += sum(int((batch["labels"] != IGNORED_LABEL).sum()) for batch in batches)
        return batches, label_count

    def floating_point_ops(self, inputs: dict[str, Any]) -> int:
        """Skip the estimate, which counts the model's parameters in every step."""
        return 0

    def _get_dataloader(self, dataset: Any, *args: Any, **kwargs: Any) -> DataLoader:
        """Create an evaluation or prediction loader, whose examples are never noised."""
        return super()._get_dataloader(KeyedDataset(dataset), *args, **kwargs)

    def _get_eval_sampler(self, eval_dataset: Any) -> SequentialSampler:
        return SequentialSampler(eval_dataset)

    def evaluation_loop(self, dataloader: Any, description: str, *args: Any, **kwargs: Any) -> EvalLoopOutput:
        start_time = time.monotonic()
        if description == "Evaluation" and self.compute_metrics is None:
            validator = Validator(self.model, self.data_collator, dataloader.dataset)
            metrics = validator.compute_loss_metrics()
            if not self.args.prediction_loss_only:
                metrics |= validator.compute_translation_metrics(num_beams=self._gen_kwargs.get("num_beams"))
            metrics = {f"{kwargs['metric_key_prefix']}_{name}": value for name, value in metrics.items()}
            output = EvalLoopOutput(None, None, metrics, len(dataloader.dataset))
        else:
            # Unlike the base class's choice, this drops the examples repeated to fill the last distributed batch.
            self.gather_function = self.accelerator.gather_for_metrics
            output = super().evaluation_loop(dataloader, description, *args, **kwargs)
        self.schedule.state.validation_seconds = time.monotonic() - start_time
        return output

    def _determine_best_metric(self, metrics: dict[str, float], trial: Any) -> bool:
        """Exclude the checkpoints from before the start of word noise, and let the later checkpoint win a tie."""
        is_clean = self.schedule.state.progress <= self.args.noise_start_fraction < 1
        if is_clean and self.data_collator.has_word_noise and not self.args.select_clean_checkpoints:
            return False
        if self.args.metric_for_best_model and get_selection_metric(self.args, metrics) == self.state.best_metric:
            self.state.best_metric = None
        return super()._determine_best_metric(metrics, trial)

    def create_checkpoint_record(self) -> CheckpointRecord:
        self.schedule.collect_token_counts()
        return CheckpointRecord(self.schedule.state, self.checkpoint_metadata)
