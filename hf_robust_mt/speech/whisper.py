"""Recognition with a Whisper model."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import batched, chain, islice
from threading import Event
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.modeling.beam_search import Hypothesis, SearchConfig, search_beams
from hf_robust_mt.modeling.loop_guard import LoopGuard
from hf_robust_mt.modeling.search_batches import map_in_threads
from hf_robust_mt.modeling.step_scorer import StepScorer
from hf_robust_mt.speech.chunks import AudioChunk
from hf_robust_mt.speech.recognition import (
    LanguageSpan,
    Recognition,
    RecognitionOptions,
    TokenTimes,
    concatenate_recognitions,
    create_timed_words,
)
from hf_robust_mt.speech.whisper_decoder import WhisperScorer
from hf_robust_mt.speech.whisper_encoder import WhisperEncoder
from hf_robust_mt.speech.whisper_languages import Detection, LanguageTracker
from hf_robust_mt.speech.whisper_loops import CharacterGuard, TokenBytes, create_loop_rule, is_looping_transcript
from hf_robust_mt.speech.whisper_settings import WhisperSettings
from hf_robust_mt.speech.whisper_times import align_tokens
from hf_robust_mt.translation.candidates import EMPTY_CANDIDATE, create_candidate, remove_duplicates
from hf_robust_mt.translation.score_processors import ProcessedScorer

MIN_TOKEN_LIMIT, MAX_TOKENS_PER_SECOND = 16, 50
PROMPT_TOKEN_COUNT, RETRY_BEAM_COUNT, MIN_SPLIT_SECONDS = 4, 5, 2.0
# Radford et al. (2023): a chunk has no speech if both hold.
NO_SPEECH_PROBABILITY, NO_SPEECH_MEAN_LOG_PROBABILITY = 0.6, -1.0


class EncodedBatch(NamedTuple):
    """`scorer` has consumed the start token, and `logits` (chunk_count, vocabulary_size) are of the next."""

    chunks: Sequence[AudioChunk]
    scorer: WhisperScorer
    logits: Tensor


class WhisperRecognizer:
    """Without a given or stored `language`, it is detected for each chunk. A chunk is split where it changes."""

    def __init__(
        self, model: PreTrainedModel, feature_extractor: Any, tokenizer: PreTrainedTokenizerBase, language: str | None
    ) -> None:
        self.model, self.feature_extractor, self.tokenizer = model, feature_extractor, tokenizer
        self.settings = settings = WhisperSettings(model, tokenizer, language)
        self.language, self.max_chunk_seconds = settings.language, float(feature_extractor.chunk_length)
        self.text_language = "en" if settings.is_translation else settings.language
        self._encoder = WhisperEncoder(model, feature_extractor, settings)
        self._tracker = LanguageTracker(settings.language)
        self._token_bytes = TokenBytes(tokenizer, settings.text_token_count, settings.end_id)
        self.default_beam_count, length_penalty = (
            model.generation_config.num_beams or 1,
            model.generation_config.length_penalty,
        )
        self._search_config = SearchConfig(
            beam_size=1,
            result_count=1,
            length_penalty=1.0 if length_penalty is None else length_penalty,
            min_length=1,
            loop_rule=create_loop_rule("", 0),
            start_token_id=settings.no_timestamps_id,
            end_token_id=settings.end_id,
            forced_token_id=None,
            suppressed_token_ids=settings.suppressed_ids,
            initially_suppressed_token_ids=settings.initially_suppressed_ids,
            early_stopping=(model.generation_config.early_stopping or False) if self.default_beam_count > 1 else None,
        )

    def recognize_chunks(self, chunks: Sequence[AudioChunk], options: RecognitionOptions) -> list[Recognition]:
        encodings = map_in_threads(self._encode_by_language, list(batched(chunks, options.batch_size)), Event())
        languages, cancellation = iter(self._detect_languages([batch for batch, _ in encodings])), Event()
        tasks = [(batch, list(islice(languages, len(batch.chunks)))) for batch, _ in encodings]
        results = map_in_threads(lambda task: self._decode_batch(*task, options, cancellation), tasks, cancellation)
        parts, part_counts = chain.from_iterable(results), chain.from_iterable(counts for _, counts in encodings)
        return [concatenate_recognitions(list(islice(parts, count)), options.n_best) for count in part_counts]

    @torch.no_grad()
    def _encode_by_language(self, chunks: Sequence[AudioChunk]) -> tuple[EncodedBatch, list[int]]:
        """Return a batch of the parts of `chunks` that have one language each, and the part count of each chunk."""
        states = self._encoder.encode_chunks(chunks)
        scorer = WhisperScorer(self.model, states, self.settings.text_token_count)
        part_lists, states = self._encoder.split_by_language(copy(scorer), chunks, states)
        if len(states) > len(chunks):
            scorer = WhisperScorer(self.model, states, self.settings.text_token_count)
        return self._start_batch(list(chain.from_iterable(part_lists)), scorer), list(map(len, part_lists))

    def _start_batch(self, chunks: Sequence[AudioChunk], scorer: WhisperScorer) -> EncodedBatch:
        return EncodedBatch(chunks, scorer, scorer.score_first_token(self.settings.start_id)[:, 0])

    def _detect_languages(self, batches: Sequence[EncodedBatch]) -> list[str]:
        language_ids, detections = self.settings.language_ids, []
        if not language_ids:
            return ["en"] * sum(len(batch.chunks) for batch in batches)
        for batch in batches:
            for chunk, logits in zip(batch.chunks, batch.logits, strict=True):
                probabilities = logits[list(language_ids.values())].softmax(dim=-1).tolist()
                seconds = 0.0 if self._lacks_speech(logits) else chunk.duration
                detections.append(
                    Detection(dict(zip(language_ids, probabilities, strict=True)), seconds, chunk.is_first)
                )
        return self._tracker.select_languages(detections)

    def _lacks_speech(self, logits: Tensor) -> bool:
        return bool(logits.softmax(dim=-1)[self.settings.no_speech_id] > NO_SPEECH_PROBABILITY)

    @torch.no_grad()
    def _decode_batch(
        self, batch: EncodedBatch, spoken_languages: list[str], options: RecognitionOptions, cancellation: Event
    ) -> list[Recognition]:
        if self.settings.language_ids:
            prompts = [self.settings.create_prompt(self.language or language) for language in spoken_languages]
            batch.scorer.consume_tokens(torch.tensor(prompts, device=self.model.device))
        config = replace(self._search_config, beam_size=options.num_beams, result_count=options.n_best)
        if options.num_beams == 1:
            config = replace(config, early_stopping=True)  # Greedy search ends at the first end token.
        scorer, recognitions = self._wrap_scorer(copy(batch.scorer), config), []
        for row, beam in enumerate(self._search_chunks(scorer, batch.chunks, config, cancellation)):
            if cancellation.is_set():
                break
            beam, chunk = self._resolve_loop(batch, row, beam, config, cancellation), batch.chunks[row]
            if beam[0].token_ids[-1:] == [config.end_token_id] or chunk.duration < MIN_SPLIT_SECONDS:
                recognitions.append(self._create_recognition(batch, row, beam, spoken_languages[row], options))
            else:  # The text needs more tokens than the decoder has positions.
                halves = chunk.split_in_two()
                states = self._encoder.encode_chunks(halves)
                half_batch = self._start_batch(halves, WhisperScorer(self.model, states, batch.scorer.text_token_count))
                parts = self._decode_batch(half_batch, [spoken_languages[row]] * 2, options, cancellation)
                recognitions.append(concatenate_recognitions(parts, options.n_best))
        return recognitions

    def _wrap_scorer(self, scorer: WhisperScorer, config: SearchConfig) -> StepScorer:
        settings = self.settings.score_settings
        return ProcessedScorer(settings, (), scorer, (), config) if settings else scorer

    def _search_chunks(
        self, scorer: StepScorer, chunks: Sequence[AudioChunk], config: SearchConfig, cancellation: Event
    ) -> list[list[Hypothesis]]:
        position_count = self.model.config.max_target_positions - PROMPT_TOKEN_COUNT
        limits = [MIN_TOKEN_LIMIT + math.ceil(MAX_TOKENS_PER_SECOND * chunk.duration) for chunk in chunks]
        max_lengths = torch.tensor(limits, device=self.model.device).clamp(max=position_count)
        is_empty = torch.zeros_like(max_lengths, dtype=torch.bool)
        return search_beams(scorer, max_lengths, is_empty=is_empty, config=config, cancellation=cancellation)

    def _resolve_loop(
        self, batch: EncodedBatch, row: int, beam: list[Hypothesis], config: SearchConfig, cancellation: Event
    ) -> list[Hypothesis]:
        """Return `beam`, or if it loops, the result of a search that limits repetition."""
        text, token_count, chunk = self._decode_text(beam[0]), len(beam[0].token_ids), batch.chunks[row]
        is_truncated = config.end_token_id not in beam[0].token_ids
        is_unsplittable = is_truncated and chunk.duration < MIN_SPLIT_SECONDS
        if not (is_unsplittable or is_looping_transcript(text, token_count, 0 if is_truncated else chunk.duration)):
            return beam
        rule = create_loop_rule(text, token_count)
        config = replace(config, beam_size=max(config.beam_size, RETRY_BEAM_COUNT), early_stopping=None)
        scorer = LoopGuard(self._wrap_scorer(batch.scorer.select_chunks([row]), config), [()], rule, self.model.device)
        return self._search_chunks(CharacterGuard(scorer, self._token_bytes), [chunk], config, cancellation)[0]

    def _decode_text(self, hypothesis: Hypothesis) -> str:
        return b"".join(self._token_bytes.spell_tokens(hypothesis.token_ids)).decode(errors="ignore")

    def _create_recognition(
        self, batch: EncodedBatch, row: int, beam: list[Hypothesis], spoken_language: str, options: RecognitionOptions
    ) -> Recognition:
        texts = [" ".join(self._decode_text(hypothesis).split()) for hypothesis in beam]
        candidates = [create_candidate(*pair, self._search_config) for pair in zip(texts, beam, strict=True)]
        mean_log_probability = candidates[0].log_probability / candidates[0].token_count
        if mean_log_probability < NO_SPEECH_MEAN_LOG_PROBABILITY and self._lacks_speech(batch.logits[row]):
            return Recognition([EMPTY_CANDIDATE], [])
        # The search normalizes log-probabilities by length, but a posterior needs their sum.
        pairs = sorted(zip(candidates, beam, strict=True), key=lambda pair: -pair[0].log_probability)
        candidates = remove_duplicates([replace(item, score=item.log_probability) for item, _ in pairs])
        words, chunk = self._time_words(batch, row, pairs[0][1]) if options.has_word_times else [], batch.chunks[row]
        span = LanguageSpan(
            chunk.start, chunk.start + chunk.duration, self.text_language or spoken_language, spoken_language
        )
        return Recognition(candidates, words, [span])

    def _time_words(self, batch: EncodedBatch, row: int, hypothesis: Hypothesis) -> list[TimedWord]:
        settings, chunk = self.settings, batch.chunks[row]
        text_ids = [token_id for token_id in hypothesis.token_ids if token_id != settings.end_id]
        token_ids = [settings.no_timestamps_id, *text_ids, settings.end_id]
        state_count = max(1, int(chunk.duration / self._encoder.seconds_per_state))
        scorer = batch.scorer.select_chunks([row])
        states, log_probabilities = align_tokens(scorer, token_ids, state_count, settings.alignment_heads)
        starts, byte_counts = (
            states * self._encoder.seconds_per_state,
            list(map(len, self._token_bytes.spell_tokens(text_ids))),
        )
        tokens = TokenTimes(byte_counts, starts[:-1], starts[1:], log_probabilities)
        return create_timed_words(self._decode_text(hypothesis), tokens, chunk)
