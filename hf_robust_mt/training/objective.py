"""The loss and the trained parameters of each architecture."""

from typing import Any

from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.loss import IGNORED_LABEL
from hf_robust_mt.neural.saving import keep_all_tensors
from hf_robust_mt.training.fault_tolerance import FaultTolerantTrainer


class MeanLossTrainer(FaultTolerantTrainer):
    """Minimizes the mean loss per label of a step, and trains no sinusoidal position embedding."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.has_fused_loss = self.model.config.model_type == RobustMTConfig.model_type and not self.compute_loss_func
        if self.has_fused_loss:
            self.label_smoother = None
            self.args.ddp_find_unused_parameters = bool(self.args.ddp_find_unused_parameters)
        elif not self.compute_loss_func:
            self.model_accepts_loss_kwargs = True  # The base class then counts the labels of a step for `compute_loss`.
        keep_all_tensors(self.model)
        self._position_parameters = [
            parameter
            for module in self.model.modules()
            for parameter in (module.parameters() if "Sinusoidal" in type(module).__name__ else ())
            if parameter.requires_grad
        ]

    def train(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().train(*args, **kwargs)
        finally:
            for parameter in self._position_parameters:
                parameter.requires_grad_(True)

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        """Freeze sinusoidal positions, which `from_pretrained` makes trainable.

        They stay in the optimizer, whose parameter groups must equal those of a checkpoint.
        """
        optimizer = super().create_optimizer(*args, **kwargs)
        for parameter in self._position_parameters:
            parameter.requires_grad_(False)
        return optimizer

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """Return this batch's share of the mean over the `num_items_in_batch` labels of a step."""
        if self.has_fused_loss and model.training:
            inputs = {**inputs, "label_smoothing": self.args.label_smoothing_factor, "output_logits": return_outputs}
        if self.has_fused_loss or self.compute_loss_func or num_items_in_batch is None:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        # Most stock models accept `num_items_in_batch` and ignore it, so the mean of the batch is weighted here.
        share = (inputs["labels"] != IGNORED_LABEL).sum() / num_items_in_batch
        share *= self.args.world_size if self.args.average_tokens_across_devices else 1
        loss, outputs = super().compute_loss(model, inputs, True)
        return (loss * share, outputs) if return_outputs else loss * share
