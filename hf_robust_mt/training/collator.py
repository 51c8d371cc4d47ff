"""The noising collator."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.modeling.loss import IGNORED_LABEL
from hf_robust_mt.modeling.modeling_robust_mt import shift_labels
from hf_robust_mt.modeling.vocabulary import segment_han
from hf_robust_mt.noise.model import NoiseModel
from hf_robust_mt.text.normalization import copy_final_mark, remove_punctuation
from hf_robust_mt.training.batching import NOISE_KEY_COLUMN, NoiseKey
from hf_robust_mt.translation.generation_settings import get_prompt_ids
from hf_robust_mt.translation.languages import get_source_prefix
from hf_robust_mt.translation.model_adapter import create_encoding_options, escape_special_tokens

MIN_PUNCTUATED_FRACTION = 0.2
# Marian models take the target language as the first word of the source text.
_MARIAN_LANGUAGE_TOKEN = re.compile(r">>[\w-]+<<\s*")


class DataCollatorForNoisySeq2Seq:
    """Noises, tokenizes and pads examples with the text columns `source` and `target`.

    Noise edits words before subword splitting. It is a function of an example's `noise_key`, a tuple (seed, epoch,
    index) that `RobustSeq2SeqTrainer` sets for training examples and sets to None for evaluation examples.

    Args:
        model: if given, batches include `decoder_input_ids`, and are cut to its number of position embeddings.
        punctuation_dropout: probability that a training source loses its case and punctuation. If it is positive,
            other sources without a final mark receive their target's, so that the model learns to use one.
        source_prefix: prepended to each source after noising. Defaults to the prefix that is stored in `model`.
        segmentations: of Chinese text; a training example takes the next one in each epoch.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        model: PreTrainedModel | None = None,
        noise_model: NoiseModel | None = None,
        *,
        punctuation_dropout: float = 0.0,
        source_prefix: str | None = None,
        segmentations: Sequence[str] = ("subword",),
    ) -> None:
        if not 0 <= punctuation_dropout <= 1:
            raise InputError(f"punctuation_dropout must be in [0, 1], received {punctuation_dropout}")
        self.tokenizer = tokenizer
        self.segmentations = segmentations
        self.noise_model = noise_model
        self.punctuation_dropout = punctuation_dropout
        self.source_prefix = get_source_prefix(model) if source_prefix is None and model else source_prefix or ""
        self.position_count = None if model is None else getattr(model.config, "max_position_embeddings", None)
        self.prompt_length = 0 if model is None else len(get_prompt_ids(model))  # The label shift adds the prompt.
        self.create_decoder_input_ids = None if model is None else create_label_shift(model)

    @property
    def has_word_noise(self) -> bool:
        return self.noise_model is not None and self.noise_model.config.is_enabled

    def __call__(self, examples: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        options: dict[str, Any] = create_encoding_options(self.tokenizer) | {"padding": True, "return_tensors": "pt"}
        if self.position_count is not None:
            options |= {"truncation": True, "max_length": self.position_count}
        sources = escape_special_tokens(self.tokenizer, list(map(self.create_source, examples)))
        encoding = self.tokenizer([self.source_prefix + source for source in sources], **options)
        batch = {"input_ids": encoding["input_ids"], "attention_mask": encoding["attention_mask"]}
        if "target" in examples[0]:
            targets = escape_special_tokens(self.tokenizer, [example["target"] for example in examples])
            encoding = self.tokenizer(text_target=targets, **options)
            labels = encoding["input_ids"].masked_fill(encoding["attention_mask"] == 0, IGNORED_LABEL)
            batch["labels"] = labels[:, self.prompt_length :].contiguous()
            if self.create_decoder_input_ids is not None:
                batch["decoder_input_ids"] = self.create_decoder_input_ids(batch["labels"])
        return batch

    def create_source(self, example: Mapping[str, Any]) -> str:
        """Return the source text that the model sees, without the prefix."""
        self._check_columns(example)
        source = example["source"]
        if example.get(NOISE_KEY_COLUMN) is None:
            return source
        key = NoiseKey(*example[NOISE_KEY_COLUMN])
        language_token = match[0] if (match := _MARIAN_LANGUAGE_TOKEN.match(source)) else ""
        source = source.removeprefix(language_token)
        if self.punctuation_dropout > 0:
            if _hash_to_unit_interval(key) < self.punctuation_dropout:
                source = remove_punctuation(source).lower()
            else:
                source = copy_final_mark(source, example["target"])
                key = key._replace(has_word_noise=key.has_word_noise and self._imitates_punctuated_output())
        if self.noise_model is not None and key.has_word_noise:
            source = self.noise_model.apply_noise(source, seed=key.seed, epoch=key.epoch, index=key.example_index)
        if len(self.segmentations) > 1:
            source = segment_han(source, self.segmentations[(key.epoch + key.example_index) % len(self.segmentations)])
        return language_token + source

    def _imitates_punctuated_output(self) -> bool:
        """If a profile's recogniser emits no punctuation, punctuated sources are the clean share of the mix."""
        profile = self.noise_model.config.profile if self.noise_model else None
        return profile is None or profile.punctuated_fraction >= MIN_PUNCTUATED_FRACTION

    def _check_columns(self, example: Mapping[str, Any]) -> None:
        if (self.punctuation_dropout > 0 or self.has_word_noise) and NOISE_KEY_COLUMN not in example:
            raise InputError(
                f"An example has no {NOISE_KEY_COLUMN!r}, so the collator cannot tell training from evaluation. "
                f"Use RobustSeq2SeqTrainer, or set {NOISE_KEY_COLUMN!r} to (seed, epoch, index) in training examples "
                "and to None in evaluation examples."
            )
        if "source" not in example:
            raise InputError(
                f"Expected the columns 'source' and 'target', received {list(example)}. "
                "With the stock Seq2SeqTrainer, set remove_unused_columns=False."
            )


def create_label_shift(model: PreTrainedModel) -> Callable[[Tensor], Tensor]:
    """The function holds no weights, since data loader workers receive a pickled copy of it."""
    if isinstance(model, PreTrainedModel) and hasattr(model, "prepare_decoder_input_ids_from_labels"):
        with torch.device("meta"):
            return type(model)(model.config).prepare_decoder_input_ids_from_labels
    return partial(shift_labels, config=model.config)


def _hash_to_unit_interval(key: NoiseKey) -> float:
    digest = hashlib.blake2b(b"%d %d %d" % key[:3], digest_size=4).digest()
    return int.from_bytes(digest) / 2**32
