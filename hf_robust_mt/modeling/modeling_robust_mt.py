"""The translation model."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel, initialization
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqLMOutput

from .configuration_robust_mt import RobustMTConfig
from .decoder import Decoder, TensorTuple
from .encoder import Encoder
from .fused_decoder import FusedDecoder
from .generation import GENERATION_DEFAULTS, BeamSearchGenerationMixin
from .input_feeding_decoder import InputFeedingDecoder
from .loss import IGNORED_LABEL, sum_projected_losses

# With smaller weights, the tanh of MLP attention starts linear, so the scores hardly depend on the query.
INPUT_FEEDING_GAIN = 2.25


def shift_labels(labels: Tensor, config: PreTrainedConfig) -> Tensor:
    """Return the decoder inputs (batch_size, target_length) that predict `labels`."""
    shifted_labels = nn.functional.pad(labels[:, :-1], (1, 0), value=config.decoder_start_token_id)
    return shifted_labels.masked_fill(shifted_labels == IGNORED_LABEL, config.pad_token_id)


@dataclass(slots=True)
class DecoderCache:
    """The decoder's tensors between two steps of the Transformers generation loop."""

    state: TensorTuple
    memory: TensorTuple

    def reorder_cache(self, beam_indices: Tensor) -> None:
        """Beams never move between sentences, so the memory keeps its order."""
        self.state = tuple(tensor.index_select(0, beam_indices) for tensor in self.state)


class RobustMTForConditionalGeneration(PreTrainedModel, BeamSearchGenerationMixin):
    """A BiLSTM encoder and an attentional LSTM decoder; see `RobustMTConfig`."""

    config_class = RobustMTConfig

    def __init__(self, config: RobustMTConfig) -> None:
        super().__init__(config)
        self.encoder = Encoder(config)
        self.decoder: Decoder = FusedDecoder(config) if config.decoder_type == "fused" else InputFeedingDecoder(config)
        self.generation_config.update(**GENERATION_DEFAULTS)
        self.post_init()

    @classmethod
    def from_pretrained(cls, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """The base class only warns about a missing tensor. A caller that takes the report checks it."""
        model, report = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        if report["missing_keys"] and not output_loading_info:
            raise ValueError(f"the weights lack the tensor {min(report['missing_keys'])}. Restore the model files.")
        return (model, report) if output_loading_info else model

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            initialization.normal_(module.weight, std=module.embedding_dim**-0.5)
        elif isinstance(module, nn.Linear | nn.LSTM) and self.config.decoder_type == "input_feeding":
            bound = INPUT_FEEDING_GAIN * self.config.decoder_hidden_size**-0.5
            for parameter in module.parameters():
                initialization.uniform_(parameter, -bound, bound)
        elif isinstance(module, nn.Linear | nn.LSTM | nn.LayerNorm):
            module.reset_parameters()
        elif isinstance(module, Decoder):
            initialization.zeros_(module.output_bias)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embedding

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        return shift_labels(labels, self.config)

    def encode_sources(self, input_ids: Tensor, attention_mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the encoder states, and a mask (batch_size, source_length) that is False at padding."""
        is_token = self.encoder.create_token_mask(input_ids, attention_mask)
        return self.encoder(input_ids, is_token).last_hidden_state, is_token

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        labels: Tensor | None = None,
        encoder_outputs: BaseModelOutput | None = None,
        cache: DecoderCache | None = None,
        use_cache: bool | None = None,
        label_smoothing: float = 0.0,
        output_logits: bool = True,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> Seq2SeqLMOutput:
        """
        Args:
            input_ids, attention_mask: (batch_size, source_length), padded on the right; the mask is 0 at padding.
            decoder_input_ids: (batch_size, target_length). Defaults to `labels`, shifted right.
            labels: (batch_size, target_length), -100 at padding.
            output_logits: if False, only the loss is computed, which is faster and never holds all logits.
            num_items_in_batch: the divisor of the summed loss. Defaults to the number of labels.
        """
        if decoder_input_ids is None:
            if labels is None:
                raise ValueError("forward requires decoder_input_ids or labels")
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        cache = cache or self._create_cache(input_ids, attention_mask, encoder_outputs)
        features, cache.state = self.decoder(decoder_input_ids, cache.state, cache.memory)
        logits = self.decoder.compute_logits(features) if output_logits else None
        loss = None
        if labels is not None:
            loss = self._sum_token_losses(features, logits, labels.flatten(), label_smoothing)
            loss = loss / ((labels != IGNORED_LABEL).sum() if num_items_in_batch is None else num_items_in_batch)
        return Seq2SeqLMOutput(loss=loss, logits=logits, cache=cache if use_cache else None)

    def _create_cache(
        self, input_ids: Tensor | None, attention_mask: Tensor | None, encoder_outputs: BaseModelOutput | None
    ) -> DecoderCache:
        if encoder_outputs is not None:
            encoder_states = encoder_outputs[0]
            is_token = (torch.ones_like(encoder_states[:, :, 0]) if attention_mask is None else attention_mask).bool()
        elif input_ids is not None:
            encoder_states, is_token = self.encode_sources(input_ids, attention_mask)
        else:
            raise ValueError("forward requires input_ids or encoder_outputs")
        return DecoderCache(
            self.decoder.create_state(encoder_states, is_token), self.decoder.create_memory(encoder_states, is_token)
        )

    def _sum_token_losses(self, features: Tensor, logits: Tensor | None, labels: Tensor, smoothing: float) -> Tensor:
        if logits is None:
            weight, bias = self.decoder.get_output_weight(), self.decoder.output_bias
            return sum_projected_losses(features.flatten(0, 1), weight, bias, labels, smoothing)
        return nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), labels, reduction="sum", label_smoothing=smoothing
        )


RobustMTForConditionalGeneration.register_for_auto_class("AutoModelForSeq2SeqLM")
