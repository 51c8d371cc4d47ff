"""Recognition with a Whisper model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched, chain
from threading import Event
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.degenerate_outputs import is_looping_output
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.modeling.beam_search import Hypothesis, SearchConfig, search_beams
from hf_robust_mt.modeling.loop_guard import LoopGuard, LoopRule
from hf_robust_mt.modeling.search_batches import map_in_threads
from hf_robust_mt.speech.audio import SAMPLE_RATE
from hf_robust_mt.speech.chunks import AudioChunk
from hf_robust_mt.speech.recognition import Recognition, RecognitionOptions, TokenTimes, create_timed_words
from hf_robust_mt.speech.whisper_decoder import WhisperScorer
from hf_robust_mt.speech.whisper_times import align_tokens
from hf_robust_mt.translation.candidates import EMPTY_CANDIDATE, create_candidate, remove_duplicates

MIN_TOKEN_LIMIT, MAX_TOKENS_PER_SECOND = 16, 25
# A repetition that is slower than this can be real speech.
MAX_PLAUSIBLE_TOKENS_PER_SECOND = 6
RETRY_BEAM_COUNT, RETRY_LOOP_RULE = 5, LoopRule(phrase_length=4, source_phrase_length=1)
# Radford et al. (2023): a chunk has no speech if both hold.
NO_SPEECH_PROBABILITY, NO_SPEECH_MEAN_LOG_PROBABILITY = 0.6, -1.0


class EncodedBatch(NamedTuple):
    """`scorer` has consumed the start token, and `probabilities` (chunk_count, vocabulary_size) are of the next."""

    chunks: Sequence[AudioChunk]
    scorer: WhisperScorer
    probabilities: Tensor


class WhisperRecognizer:
    """Without `language`, the first chunk of each recording selects it."""

    def __init__(
        self, model: PreTrainedModel, feature_extractor: Any, tokenizer: PreTrainedTokenizerBase, language: str | None
    ) -> None:
        self.model, self.feature_extractor, self.tokenizer = model, feature_extractor, tokenizer
        self.max_chunk_seconds = float(feature_extractor.chunk_length)
        settings = model.generation_config
        is_multilingual = getattr(settings, "is_multilingual", False)
        self._language_ids = _select_language_ids(settings.lang_to_id if is_multilingual else None, language)
        self._prompt_ids = [self._language_ids[0], settings.task_to_id["transcribe"]] if is_multilingual else []
        self._search_config = SearchConfig(
            beam_size=1,
            result_count=1,
            length_penalty=1.0,
            min_length=1,
            loop_rule=RETRY_LOOP_RULE,
            start_token_id=settings.no_timestamps_token_id,
            end_token_id=model.config.eos_token_id,
            forced_token_id=None,
            suppressed_token_ids=[item for item in settings.suppress_tokens or () if item < model.config.eos_token_id],
            initially_suppressed_token_ids=settings.begin_suppress_tokens or (),
        )

    def recognize_chunks(self, chunks: Sequence[AudioChunk], options: RecognitionOptions) -> list[Recognition]:
        batches = map_in_threads(self._encode_chunks, list(batched(chunks, options.batch_size)), Event())
        prompted_batches, cancellation = [(batch, self._create_prompts(batch)) for batch in batches], Event()
        results = map_in_threads(
            lambda pair: self._decode_batch(*pair, options, cancellation), prompted_batches, cancellation
        )
        return list(chain.from_iterable(results))

    @torch.no_grad()
    def _encode_chunks(self, chunks: Sequence[AudioChunk]) -> EncodedBatch:
        inputs = self.feature_extractor(
            [chunk.samples for chunk in chunks], sampling_rate=SAMPLE_RATE, return_tensors="pt"
        )
        features = inputs.input_features.to(self.model.device, self.model.dtype)
        # On CPU, the activations of one chunk fit in the cache.
        parts = features.split(1 if features.is_cpu else len(features))
        scorer = WhisperScorer(self.model, torch.cat([self.model.get_encoder()(part)[0] for part in parts]))
        start_ids = torch.full((len(chunks), 1), self.model.config.decoder_start_token_id, device=self.model.device)
        logits = self.model.proj_out(scorer.consume_tokens(start_ids)[:, 0])
        return EncodedBatch(chunks, scorer, logits.softmax(dim=-1, dtype=torch.float32))

    def _create_prompts(self, batch: EncodedBatch) -> list[list[int]]:
        prompts = []
        for chunk, probabilities in zip(batch.chunks, batch.probabilities, strict=True):
            if chunk.is_first and self._prompt_ids:
                self._prompt_ids[0] = self._language_ids[probabilities[self._language_ids].argmax()]
            prompts.append(list(self._prompt_ids))
        return prompts

    @torch.no_grad()
    def _decode_batch(
        self, batch: EncodedBatch, prompts: list[list[int]], options: RecognitionOptions, cancellation: Event
    ) -> list[Recognition]:
        if prompts[0]:
            batch.scorer.consume_tokens(torch.tensor(prompts, device=self.model.device))
        config = replace(self._search_config, beam_size=options.num_beams, result_count=options.n_best)
        rows = list(range(len(batch.chunks)))
        beams = self._search_chunks(batch, rows, config, cancellation, has_loop_guard=False)
        if rows := [row for row in rows if self._is_looping(beams[row][0], batch.chunks[row])]:
            config = replace(config, beam_size=max(config.beam_size, RETRY_BEAM_COUNT))
            retried_beams = self._search_chunks(batch, rows, config, cancellation, has_loop_guard=True)
            for row, beam in zip(rows, retried_beams, strict=True):
                beams[row] = beam
        if cancellation.is_set():
            return []
        return [self._create_recognition(batch, row, beam, options) for row, beam in enumerate(beams)]

    def _search_chunks(
        self, batch: EncodedBatch, rows: list[int], config: SearchConfig, cancellation: Event, *, has_loop_guard: bool
    ) -> list[list[Hypothesis]]:
        device, scorer = self.model.device, batch.scorer.select_chunks(rows)
        position_count = self.model.config.max_target_positions - len(self._prompt_ids) - 2
        limits = [MIN_TOKEN_LIMIT + math.ceil(MAX_TOKENS_PER_SECOND * batch.chunks[row].duration) for row in rows]
        return search_beams(
            LoopGuard(scorer, [()] * len(rows), config.loop_rule, device) if has_loop_guard else scorer,
            torch.tensor(limits, device=device).clamp(max=position_count),
            is_empty=torch.zeros(len(rows), dtype=torch.bool, device=device),
            config=config,
            cancellation=cancellation,
        )

    def _is_looping(self, hypothesis: Hypothesis, chunk: AudioChunk) -> bool:
        is_fast = len(hypothesis.token_ids) > MAX_PLAUSIBLE_TOKENS_PER_SECOND * chunk.duration
        is_truncated = self._search_config.end_token_id not in hypothesis.token_ids
        return is_truncated or (is_fast and is_looping_output(self._decode_text(hypothesis)))

    def _decode_text(self, hypothesis: Hypothesis) -> str:
        return self.tokenizer.backend_tokenizer.decode(hypothesis.token_ids, skip_special_tokens=True)

    def _create_recognition(
        self, batch: EncodedBatch, row: int, beam: list[Hypothesis], options: RecognitionOptions
    ) -> Recognition:
        no_speech_probability = batch.probabilities[row, self._search_config.start_token_id - 1]
        if no_speech_probability > NO_SPEECH_PROBABILITY and beam[0].score < NO_SPEECH_MEAN_LOG_PROBABILITY:
            return Recognition([EMPTY_CANDIDATE], [])
        texts = [" ".join(self._decode_text(hypothesis).split()) for hypothesis in beam]
        candidates = [create_candidate(*pair, self._search_config) for pair in zip(texts, beam, strict=True)]
        words = self._time_words(batch, row, beam[0]) if options.has_word_times else []
        return Recognition(remove_duplicates(candidates), words)

    def _time_words(self, batch: EncodedBatch, row: int, hypothesis: Hypothesis) -> list[TimedWord]:
        config, chunk = self._search_config, batch.chunks[row]
        text_ids = [token_id for token_id in hypothesis.token_ids if token_id != config.end_token_id]
        token_ids = [config.start_token_id, *text_ids, config.end_token_id]
        starts, log_probabilities = align_tokens(batch.scorer.select_chunks([row]), token_ids, chunk.duration)
        # A byte-level token has one character per byte.
        byte_counts = list(map(len, self.tokenizer.convert_ids_to_tokens(text_ids)))
        tokens = TokenTimes(byte_counts, starts[:-1], starts[1:], log_probabilities)
        return create_timed_words(self._decode_text(hypothesis), tokens, chunk)


def _select_language_ids(ids_by_token: dict[str, int] | None, language: str | None) -> list[int]:
    """Return the tokens of the permitted languages. `ids_by_token` is None for an English-only model."""
    if language is None:
        return list((ids_by_token or {}).values())
    code = language.lower().replace("_", "-").partition("-")[0]
    token = f"<|{TO_LANGUAGE_CODE.get(code, code)}|>"
    if token not in (tokens := ids_by_token or ["<|en|>"]):
        codes = ", ".join(sorted(item.strip("<|>") for item in tokens))
        raise InputError(f"the model has no language {language!r}. Its languages are: {codes}.")
    return [ids_by_token[token]] if ids_by_token else []
