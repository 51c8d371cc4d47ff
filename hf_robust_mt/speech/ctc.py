"""Recognition with a CTC model, such as wav2vec 2.0."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import batched, chain
from threading import Event
from typing import Any

import numpy as np
import torch
from huggingface_hub import metadata_load
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import cached_file

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_codes import describe_language, is_same_language, normalize_language
from hf_robust_mt.modeling.search_batches import map_in_threads
from hf_robust_mt.speech.audio import SAMPLE_RATE, convert_sample_rate
from hf_robust_mt.speech.chunks import AudioChunk
from hf_robust_mt.speech.ctc_search import search_prefixes
from hf_robust_mt.speech.recognition import (
    LanguageSpan,
    Recognition,
    RecognitionOptions,
    TokenTimes,
    create_timed_words,
)
from hf_robust_mt.translation.candidates import Candidate, remove_duplicates

logger = logging.getLogger(__name__)

MIN_SAMPLE_COUNT = SAMPLE_RATE // 4  # Covers the receptive field of the convolutions.


class CtcRecognizer:
    """A vocabulary of capitals has no case, so its output is lowercase."""

    max_chunk_seconds = 15.0  # The cost of attention is quadratic.
    default_beam_count = 1

    def __init__(
        self,
        model: PreTrainedModel,
        feature_extractor: Any,
        tokenizer: PreTrainedTokenizerBase,
        language: str | None = None,
    ) -> None:
        self.model, self.feature_extractor = model, feature_extractor
        self.language = self.text_language = _select_language(model, tokenizer, language)
        self._pieces = _spell_tokens(tokenizer, model.config.vocab_size)
        # The blank of a model from fairseq is not its padding token, so every token that spells nothing is a blank.
        self._blank_ids = [token_id for token_id, piece in enumerate(self._pieces) if not piece]
        if not self._blank_ids:
            self._pieces[model.config.pad_token_id], self._blank_ids = "", [model.config.pad_token_id]
        self._blank_id = self._blank_ids[0]
        if "".join(self._pieces).isupper() or getattr(tokenizer, "do_lower_case", False):
            self._pieces = [piece.lower() for piece in self._pieces]

    def recognize_chunks(self, chunks: Sequence[AudioChunk], options: RecognitionOptions) -> list[Recognition]:
        # Padding would change the output of a model without an attention mask, and gains no time on CPU.
        can_pad = getattr(self.feature_extractor, "return_attention_mask", False) and self.model.device.type != "cpu"
        batches = list(batched(chunks, options.batch_size if can_pad else 1))
        outputs = chain.from_iterable(map_in_threads(self._compute_log_probabilities, batches, Event()))
        return [self._create_recognition(*pair, options) for pair in zip(chunks, outputs, strict=True)]

    @torch.no_grad()
    def _compute_log_probabilities(self, chunks: Sequence[AudioChunk]) -> list[Tensor]:
        """Return (frame_count, vocabulary_size) for each chunk."""
        waveforms = [np.pad(chunk.samples, (0, max(0, MIN_SAMPLE_COUNT - len(chunk.samples)))) for chunk in chunks]
        rate = self.feature_extractor.sampling_rate
        waveforms = [convert_sample_rate(waveform, rate) for waveform in waveforms]
        inputs = self.feature_extractor(waveforms, sampling_rate=rate, padding=True, return_tensors="pt")
        logits = self.model(**inputs.to(self.model.device, self.model.dtype)).logits
        frames_per_sample = logits.shape[1] / max(map(len, waveforms))
        return [
            row[: round(len(waveform) * frames_per_sample)].log_softmax(dim=-1, dtype=torch.float32).cpu()
            for row, waveform in zip(logits, waveforms, strict=True)
        ]

    def _create_recognition(self, chunk: AudioChunk, scores: Tensor, options: RecognitionOptions) -> Recognition:
        """Word times come from the best path, which is the best candidate unless a beam search finds another."""
        path_scores, path = scores.max(dim=-1)
        path[torch.isin(path, torch.tensor(self._blank_ids))] = self._blank_id
        token_ids, run_lengths = path.unique_consecutive(return_counts=True)
        pieces = [self._pieces[token_id] for token_id in token_ids.tolist()]
        ends = run_lengths.cumsum(dim=0).numpy()
        starts, frame_seconds = ends - run_lengths.numpy(), chunk.duration / len(path)
        token_scores = np.maximum.reduceat(path_scores.numpy(), starts) * (token_ids != self._blank_id).numpy()
        byte_counts = [len(piece.encode()) for piece in pieces]
        tokens = TokenTimes(byte_counts, starts * frame_seconds, ends * frame_seconds, token_scores)
        words = create_timed_words("".join(pieces), tokens, chunk) if options.has_word_times else []
        if options.num_beams == 1:
            hypotheses = [(tuple(token_ids[token_ids != self._blank_id].tolist()), float(path_scores.sum()))]
        else:
            probabilities = scores.exp().numpy()
            probabilities[:, self._blank_id] = probabilities[:, self._blank_ids].sum(axis=1)
            probabilities[:, self._blank_ids[1:]] = 0
            hypotheses = search_prefixes(probabilities, blank_id=self._blank_id, beam_size=options.num_beams)
        candidates = remove_duplicates([self._create_candidate(*hypothesis) for hypothesis in hypotheses])
        span = chunk.start, chunk.start + chunk.duration
        languages = [LanguageSpan(*span, self.language, self.language)] if self.language else []
        return Recognition(candidates[: options.n_best], words, languages)

    def _create_candidate(self, token_ids: Sequence[int], score: float) -> Candidate:
        text = " ".join("".join(map(self._pieces.__getitem__, token_ids)).split())
        return Candidate(text=text, score=score, log_probability=score, token_count=len(token_ids), is_truncated=False)


def _spell_tokens(tokenizer: Any, token_count: int) -> list[str]:
    """Return the text of each token, with a space at a word boundary."""
    delimiter, silent_tokens = getattr(tokenizer, "word_delimiter_token", None), {None, *tokenizer.all_special_tokens}
    tokens = tokenizer.convert_ids_to_tokens(range(token_count))
    # WordPiece marks the tokens that continue a word, and each phoneme is a word.
    has_word_pieces = any(token and token.startswith("##") for token in tokens)
    prefix = " " if has_word_pieces or hasattr(tokenizer, "phone_delimiter_token") else ""
    return [
        " "
        if token is not None and token == delimiter
        else ""
        if token in silent_tokens
        else f"{prefix}{token}".replace(" ##", "").replace("▁", " ")
        for token in tokens
    ]


def _select_language(model: PreTrainedModel, tokenizer: Any, language: str | None) -> str | None:
    """Check `language` against the languages that the tokenizer or the model card states."""
    codes = [tokenizer.target_lang] if getattr(tokenizer, "target_lang", None) else _read_card_languages(model)
    if language is None:
        return codes[0] if len(codes) == 1 else None
    if not codes:
        logger.warning("warning: %s does not state its language, so --language is not checked", model.name_or_path)
    elif not any(is_same_language(language, code) for code in codes):
        has_adapters = getattr(model.config, "adapter_attn_dim", None)
        raise InputError(
            f"the model recognises {', '.join(map(describe_language, codes))}, and --language is "
            f"{describe_language(language)}. "
            + ("Load that language's adapter, and save the model." if has_adapters else "Use a model of that language.")
        )
    return language


def _read_card_languages(model: PreTrainedModel) -> list[str]:
    with suppress(Exception):  # The card is optional, and the Hub client and the YAML parser have their own errors.
        value = (metadata_load(cached_file(model.name_or_path, "README.md")) or {})["language"]
        codes = [normalize_language(code) for code in ([value] if isinstance(value, str) else value)]
        return list(dict.fromkeys(filter(None, codes))) if all(codes) else []
    return []
