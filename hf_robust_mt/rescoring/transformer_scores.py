"""Log-probabilities of text under a Transformers causal or sequence-to-sequence model."""

import logging
from collections.abc import Callable, Sequence
from itertools import pairwise
from threading import Event

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_models.base import Scores
from hf_robust_mt.language_options import LanguageOptions
from hf_robust_mt.modeling.loss import IGNORED_LABEL
from hf_robust_mt.modeling.search_batches import map_in_threads, pad_sources
from hf_robust_mt.neural.loading import guard_model_read, load_tokenizer, load_weights, select_device
from hf_robust_mt.text.language_detection import warn_about_language
from hf_robust_mt.training.batching import find_batch_boundaries
from hf_robust_mt.training.collator import create_label_shift
from hf_robust_mt.translation.generation_settings import get_prompt_ids
from hf_robust_mt.translation.language_tokens import has_language_pair_tokens
from hf_robust_mt.translation.loading import load_model
from hf_robust_mt.translation.model_adapter import ModelAdapter, create_encoding_options, escape_special_tokens

logger = logging.getLogger(__name__)

CPU_TOKEN_COUNT, GPU_TOKEN_COUNT = 1024, 8192  # Padded tokens per batch.
MAX_CONTEXT_LENGTH = 1024
MAX_PAIR_TOKEN_COUNT = 2048


def load_transformer_scorer(name: str, languages: LanguageOptions) -> "CausalScorer | TranslationScorer":
    with guard_model_read(name, "a causal or sequence-to-sequence model"):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if not config.is_encoder_decoder:
            if any(item.endswith("ForMaskedLM") for item in config.architectures or ()):
                raise InputError("a masked language model sees the word that it predicts. Use a causal model.")
            return CausalScorer(load_weights(AutoModelForCausalLM, name).to(select_device()), load_tokenizer(name))
    model, tokenizer = load_model(name, languages)
    return TranslationScorer(model.to(select_device()), tokenizer)


class CausalScorer:
    """Scores each line between the model's start and end tokens. A line beyond its context is scored in windows."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer = model.eval(), tokenizer
        self._context_length = int(min(getattr(model.config, "max_position_embeddings", np.inf), MAX_CONTEXT_LENGTH))

    def score_lines(self, lines: Sequence[str]) -> tuple[Scores, int]:
        """Return the log-probability of each line, and the count of tokens and line ends."""
        end_id = self.tokenizer.eos_token_id
        start_id = end_id if self.tokenizer.bos_token_id is None else self.tokenizer.bos_token_id
        encoding = self.tokenizer(list(lines), add_special_tokens=False, split_special_tokens=True, verbose=False)
        windows, line_indices = [], []
        for index, token_ids in enumerate(encoding["input_ids"]):
            token_ids = [start_id, *token_ids, end_id]
            for start in range(0, len(token_ids) - 1, self._context_length):
                windows.append(token_ids[start : start + self._context_length + 1])
                line_indices.append(index)

        def score_batch(rows: list[int]) -> Tensor:
            token_ids, is_token = pad_sources([windows[row] for row in rows], end_id, self.model.device)
            logits = self.model(input_ids=token_ids[:, :-1], use_cache=False).logits
            return _sum_label_scores(logits, token_ids[:, 1:].masked_fill(~is_token[:, 1:], IGNORED_LABEL))

        scores = _score_in_batches(score_batch, list(map(len, windows)), self.model.device)
        return np.bincount(line_indices, scores), sum(map(len, windows)) - len(windows)


class TranslationScorer:
    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self._adapter = ModelAdapter(model.eval(), tokenizer)
        self._shift_labels = create_label_shift(model)
        self.languages = self._adapter.languages
        self._has_warned_about_language = False
        # The search forces the language token, so its probability says nothing about a translation.
        settings = model.generation_config
        self._language_token_id = IGNORED_LABEL
        if has_language_pair_tokens(tokenizer):
            self._language_token_id = settings.forced_bos_token_id or settings.decoder_start_token_id

    def score_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> Scores:
        """Return the log-probability of each target. Tokens beyond the model's positions are not scored."""
        model, tokenizer = self._adapter.model, self._adapter.tokenizer
        max_length = int(min(self._adapter.position_count, MAX_PAIR_TOKEN_COUNT))
        self._adapter.check_source_language(sources)
        self._has_warned_about_language = self._has_warned_about_language or warn_about_language(
            targets, self.languages.target_language, subject="the scored text", role="target"
        )
        source_ids = self._adapter.encode_sentences(sources)
        texts = escape_special_tokens(tokenizer, targets)
        target_ids = tokenizer(text_target=texts, **create_encoding_options(tokenizer), verbose=False)["input_ids"]
        target_ids = [token_ids[len(get_prompt_ids(model)) :] for token_ids in target_ids]  # The shift adds them.
        lengths = list(map(max, map(len, source_ids), map(len, target_ids)))
        if cut_count := sum(length > max_length for length in lengths):
            logger.warning("warning: %d pairs are scored only on their first %d tokens", cut_count, max_length)

        def score_batch(rows: list[int]) -> Tensor:
            batch = [source_ids[row][:max_length] for row in rows]
            input_ids, is_token = pad_sources(batch, tokenizer.pad_token_id, model.device)
            labels, _ = pad_sources([target_ids[row][:max_length] for row in rows], IGNORED_LABEL, model.device)
            inputs = {"attention_mask": is_token.long(), "decoder_input_ids": self._shift_labels(labels)}
            logits = model(input_ids=input_ids, use_cache=False, **inputs).logits
            return _sum_label_scores(logits, labels.masked_fill(labels == self._language_token_id, IGNORED_LABEL))

        return _score_in_batches(score_batch, lengths, model.device)


def _sum_label_scores(logits: Tensor, labels: Tensor) -> Tensor:
    losses = torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="none")
    return -losses.view_as(labels).sum(dim=1)


def _score_in_batches(score_batch: Callable[[list[int]], Tensor], lengths: list[int], device: torch.device) -> Scores:
    ranking = np.argsort(lengths, kind="stable")
    max_token_count = CPU_TOKEN_COUNT if device.type == "cpu" else GPU_TOKEN_COUNT
    boundaries = find_batch_boundaries(np.array(lengths)[ranking], max_token_count)
    batches = [ranking[start:stop].tolist() for start, stop in pairwise(boundaries)]
    scores = np.empty(len(lengths))
    scores[ranking] = torch.cat(map_in_threads(torch.no_grad()(score_batch), batches, Event())).cpu().numpy()
    return scores
