"""Whisper's encoder, and the search for a change of language within a chunk."""

from collections.abc import Sequence
from copy import copy
from itertools import chain, groupby, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from hf_robust_mt.speech.audio import convert_sample_rate
from hf_robust_mt.speech.chunks import FRAME_SECONDS, AudioChunk, find_phrase_cuts
from hf_robust_mt.speech.whisper_decoder import WhisperScorer
from hf_robust_mt.speech.whisper_languages import MAX_RULED_OUT_FRACTION, is_confident_detection
from hf_robust_mt.speech.whisper_settings import WhisperSettings

MIN_PHRASE_FRAME_COUNT = round(2.0 / FRAME_SECONDS)
# The decoder needs states of the padding to identify a language, so a phrase has at least these.
MIN_PADDING_STATE_COUNT = 25
# A phrase seems foreign if the chunk's main language is not its best, and has less than this fraction of the
# probability that it has in another phrase.
MAX_FOREIGN_FRACTION = 0.5

type EncodedParts = tuple[list[AudioChunk], Tensor]


class WhisperEncoder:
    def __init__(self, model: PreTrainedModel, feature_extractor: Any, settings: WhisperSettings) -> None:
        self.model, self.feature_extractor, self.settings = model, feature_extractor, settings
        self.state_count = model.config.max_source_positions
        self.seconds_per_state = feature_extractor.chunk_length / self.state_count

    def encode_chunks(self, chunks: Sequence[AudioChunk]) -> Tensor:
        """Return (chunk_count, state_count, hidden_size)."""
        features = self._extract_features(chunks)
        # On CPU, the activations of one chunk fit in the cache.
        parts = features.split(1 if features.is_cpu else len(features))
        return torch.cat([self.model.get_encoder()(part)[0] for part in parts])

    def split_by_language(
        self, scorer: WhisperScorer, chunks: Sequence[AudioChunk], states: Tensor
    ) -> tuple[list[list[AudioChunk]], Tensor]:
        """Cut each chunk at the pauses where its language changes, and return its parts and the states of all parts.

        `scorer` holds the `states` of `chunks`, and has consumed no token.

        Three tests of rising cost must agree: one decoder step that attends to each phrase alone, an encoding of the
        phrase without padding, and the full encoding of the parts.
        """
        cut_lists = [find_phrase_cuts(chunk.is_speech, MIN_PHRASE_FRAME_COUNT) for chunk in chunks]
        if not (self.settings.language_ids and any(cut_lists)):
            return [[chunk] for chunk in chunks], states
        all_views = self._score_languages(scorer, self._create_phrase_mask(chunks, cut_lists).to(self.model.device))
        encodings = [
            self._split_chunk(chunk, cuts, views) or ([chunk], row[None])
            for chunk, cuts, views, row in zip(chunks, cut_lists, all_views, states, strict=True)
        ]
        return [parts for parts, _ in encodings], torch.cat([rows for _, rows in encodings])

    def _split_chunk(self, chunk: AudioChunk, cuts: Sequence[int], views: Tensor) -> EncodedParts | None:
        main_index, views = int(views[0].argmax()), views[1 : len(cuts) + 2]
        fractions = views[:, main_index] / views[:, main_index].max()
        is_main_best = views.argmax(dim=-1) == main_index
        flags = (fractions < torch.where(is_main_best, MAX_RULED_OUT_FRACTION, MAX_FOREIGN_FRACTION)).tolist()
        if not (cuts := _select_changes(cuts, flags)):
            return None
        flags = [
            flag and _is_other_language(self._score_phrase(run), main_index, run)
            for run, (flag, _) in zip(chunk.split_at_frames(cuts), groupby(flags), strict=True)
        ]
        if not any(flags):
            return None
        states = self.encode_chunks(parts := chunk.split_at_frames(_select_changes(cuts, flags)))
        rows = self._score_languages(copy(scorer := WhisperScorer(self.model, states)))[:, 0]
        if not any(_is_other_language(row, main_index, part) for row, part in zip(rows, parts, strict=True)):
            return None
        part_lists, states = self.split_by_language(scorer, parts, states)
        return list(chain.from_iterable(part_lists)), states

    def _extract_features(self, chunks: Sequence[AudioChunk]) -> Tensor:
        rate = self.feature_extractor.sampling_rate
        waveforms = [convert_sample_rate(chunk.samples, rate) for chunk in chunks]
        inputs = self.feature_extractor(waveforms, sampling_rate=rate, return_tensors="pt")
        return inputs.input_features.to(self.model.device, self.model.dtype)

    def _create_phrase_mask(self, chunks: Sequence[AudioChunk], cut_lists: Sequence[Sequence[int]]) -> Tensor:
        """Return (chunk_count, view_count, state_count). View 0 is the whole chunk, and the next are its phrases."""
        mask = torch.ones(len(chunks), max(map(len, cut_lists)) + 2, self.state_count, dtype=torch.bool)
        for views, chunk, cuts in zip(mask, chunks, cut_lists, strict=True):
            bounds = [round(cut * FRAME_SECONDS / self.seconds_per_state) for cut in (0, *cuts, len(chunk.is_speech))]
            padding_start = min(bounds[-1], self.state_count - MIN_PADDING_STATE_COUNT)
            for view, (start, stop) in zip(views[1:], pairwise(bounds), strict=False):
                view[:start] = view[stop:padding_start] = False
        return mask

    def _score_languages(self, scorer: WhisperScorer, mask: Tensor | None = None) -> Tensor:
        logits = scorer.score_first_token(self.settings.start_id, mask)
        return logits[..., list(self.settings.language_ids.values())].softmax(dim=-1)

    def _score_phrase(self, phrase: AudioChunk) -> Tensor:
        """Return each language's probability. Unlike the stock encoder, this skips most padding and its cost."""
        encoder, state_count = self.model.get_encoder(), int(phrase.duration / self.seconds_per_state)
        features = self._extract_features([phrase])[..., : 2 * (state_count + MIN_PADDING_STATE_COUNT)]
        states = nn.functional.gelu(encoder.conv2(nn.functional.gelu(encoder.conv1(features)))).transpose(1, 2)
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers:
            states = layer(states, None)
        return self._score_languages(WhisperScorer(self.model, encoder.layer_norm(states)))[0, 0]


def _select_changes(cuts: Sequence[int], flags: Sequence[bool]) -> list[int]:
    return [cut for cut, (left, right) in zip(cuts, pairwise(flags), strict=True) if left != right]


def _is_other_language(probabilities: Tensor, main_index: int, chunk: AudioChunk) -> bool:
    is_confident = is_confident_detection(float(probabilities.max()), chunk.duration)
    return is_confident and int(probabilities.argmax()) != main_index
