"""Restoration of punctuation and case in lines of any length."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, batched, chain, islice, pairwise
from pathlib import Path
from threading import Event
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForTokenClassification, PreTrainedModel, PreTrainedTokenizerBase

import hf_robust_mt.punctuation.gru  # noqa: F401  # Registers the model.
from hf_robust_mt.errors import InputError
from hf_robust_mt.format_versions import check_format_version
from hf_robust_mt.modeling.search_batches import map_in_threads, pad_sources
from hf_robust_mt.neural.loading import guard_model_read, load_tokenizer, load_weights, select_device
from hf_robust_mt.punctuation.encoding import WINDOW_TOKEN_COUNT, WordEncoder
from hf_robust_mt.punctuation.labels import SENTENCE_FINAL_MARKS, Case, Mark, Word, iterate_protected_words
from hf_robust_mt.text.normalization import canonicalize_text
from hf_robust_mt.text.scripts import SEGMENTED_PATTERN
from hf_robust_mt.text.tokens import split_character_tokens

FORMAT_VERSION = 1
CONTEXT_TOKEN_COUNT = 12  # At each edge of a window, where the neighbouring window predicts.
CPU_WINDOW_COUNT, GPU_WINDOW_COUNT = 16, 256
# Scales the probability of no mark, which trades precision for recall.
NO_MARK_FACTOR = 0.6


class Window(NamedTuple):
    """The model reads the tokens [start, stop) and predicts for [kept_start, kept_stop)."""

    start: int
    kept_start: int
    kept_stop: int
    stop: int


class Punctuator:
    """A token classification model whose labels are `LABEL_NAMES`, with the settings in `config.punctuation`."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        settings = model.config.punctuation
        self.model, self.tokenizer = model.eval(), tokenizer
        self._encoder = WordEncoder(tokenizer)
        self._mark_characters: list[str] = settings["mark_characters"]
        self._mixed_forms: dict[str, str] = settings["mixed_forms"]
        self._restores_case: bool = settings["restores_case"]

    @classmethod
    def from_pretrained(cls, name: str | Path, *, device: str | None = None) -> Self:
        with guard_model_read(name, "a punctuator"):
            settings = getattr(AutoConfig.from_pretrained(name, trust_remote_code=False), "punctuation", None)
            if settings is None:
                raise InputError("the model is not a punctuator. Create one with 'robust-mt train-punctuator'.")
            check_format_version(settings.get("format_version"), FORMAT_VERSION)
            model = load_weights(AutoModelForTokenClassification, name)
            return cls(model.to(select_device(device)), load_tokenizer(name))

    def punctuate_segments(self, lines: Sequence[str]) -> list[str]:
        """Return the words of each line with new marks and case. Marks that a line already has are replaced."""
        token_lists = self._punctuate_character_tokens(list(map(split_character_tokens, lines)))
        return ["".join(tokens).rstrip() for tokens in token_lists]

    def punctuate_tokens(self, token_lists: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return one token for each token of `split_tokens`."""
        part_lists = [list(map(_split_model_units, tokens)) for tokens in token_lists]
        outputs = self._punctuate_character_tokens([list(chain.from_iterable(parts)) for parts in part_lists])
        return [
            ["".join(islice(output, len(parts))) for parts in token_parts]
            for output, token_parts in zip(map(iter, outputs), part_lists, strict=True)
        ]

    def _punctuate_character_tokens(self, token_lists: Sequence[Sequence[str]]) -> list[list[str]]:
        word_lists = [list(iterate_protected_words(tokens)) for tokens in token_lists]
        if not any(word_lists):
            return [[] for _ in word_lists]
        probabilities = self._predict_labels(word_lists).split(list(map(len, word_lists)))
        return [
            self._format_words(words, rows) if words else []
            for words, rows in zip(word_lists, probabilities, strict=True)
        ]

    def _predict_labels(self, word_lists: Sequence[Sequence[Word]]) -> Tensor:
        """Return (word_count, mark_count, case_count) probabilities for the words of all lines."""
        keys = [self._select_spelling(word.key) for words in word_lists for word in words]
        token_ids, last_indices = self._encoder.encode_words(keys)
        line_boundaries = np.append(0, last_indices + 1)[list(accumulate(map(len, word_lists), initial=0))]
        windows = [window for span in pairwise(line_boundaries.tolist()) for window in _iterate_windows(*span)]
        windows.sort(key=lambda window: window.start - window.stop)
        probabilities = torch.empty(len(token_ids), len(Mark) * len(Case))

        @torch.no_grad()
        def predict_batch(batch: Sequence[Window]) -> None:
            rows = [self._encoder.add_special_tokens(token_ids[window.start : window.stop]) for window in batch]
            input_ids, is_token = pad_sources(rows, self.tokenizer.pad_token_id or 0, self.model.device)
            outputs = self.model(input_ids=input_ids, attention_mask=is_token.long()).logits.softmax(dim=-1).cpu()
            for output, (start, kept_start, kept_stop, _) in zip(outputs, batch, strict=True):
                offset = len(self._encoder.prefix_ids) - start
                probabilities[kept_start:kept_stop] = output[kept_start + offset : kept_stop + offset]

        batch_size = CPU_WINDOW_COUNT if self.model.device.type == "cpu" else GPU_WINDOW_COUNT
        map_in_threads(predict_batch, list(batched(windows, batch_size)), Event())
        return probabilities[torch.from_numpy(last_indices)].view(-1, len(Mark), len(Case))

    def _select_spelling(self, key: str) -> str:
        """Return the canonical form of `key`, unless the model was trained on this other form."""
        if (canonical_key := canonicalize_text(key)) == key:
            return key
        return canonical_key if self._is_unknown(key) else key

    def _format_words(self, words: Sequence[Word], probabilities: Tensor) -> list[str]:
        mark_scores = probabilities.sum(dim=2)
        mark_scores[:, Mark.NONE] *= NO_MARK_FACTOR
        mark_scores[-1, [Mark.NONE, Mark.COMMA]] = -1  # A line ends a sentence.
        marks = mark_scores.argmax(dim=1).tolist()
        if self._restores_case:
            words = list(self._iterate_cased_words(words, marks, probabilities.sum(dim=1).argmax(dim=1).tolist()))
        return [word.format_token(self._mark_characters[mark]) for word, mark in zip(words, marks, strict=True)]

    def _iterate_cased_words(self, words: Sequence[Word], marks: list[int], cases: list[int]) -> Iterator[Word]:
        """Unless the whole line is in capitals, only a known word loses a capital, which began a sentence."""
        has_case = any(word.core != word.core.upper() for word in words)
        input_marks = chain([Mark.PERIOD], map(Word.classify_mark, words))
        for word, input_mark, previous_mark, case in zip(
            words, input_marks, [Mark.PERIOD, *marks], cases, strict=False
        ):
            if word.is_literal or (has_case and self._keeps_case(word, input_mark)):
                yield word
            else:
                is_initial = previous_mark in SENTENCE_FINAL_MARKS and case == Case.LOWER
                yield word.apply_case(Case.CAPITALIZED if is_initial else Case(case), self._mixed_forms)

    def _keeps_case(self, word: Word, previous_mark: Mark) -> bool:
        if (case := word.classify_case()) is not Case.CAPITALIZED:
            return case is not Case.LOWER
        return previous_mark not in SENTENCE_FINAL_MARKS or self._is_unknown(word.key)

    def _is_unknown(self, key: str) -> bool:
        return self.tokenizer.convert_tokens_to_ids(key) == self.tokenizer.unk_token_id


def _split_model_units(token: str) -> list[str]:
    return split_character_tokens(token) if SEGMENTED_PATTERN.search(token) else [token]


def _iterate_windows(start: int, stop: int) -> Iterator[Window]:
    kept_start = start
    while kept_start < stop:
        window_start = max(start, min(kept_start - CONTEXT_TOKEN_COUNT, stop - WINDOW_TOKEN_COUNT))
        window_stop = min(stop, window_start + WINDOW_TOKEN_COUNT)
        kept_stop = stop if window_stop == stop else window_stop - CONTEXT_TOKEN_COUNT
        yield Window(window_start, kept_start, kept_stop, window_stop)
        kept_start = kept_stop
