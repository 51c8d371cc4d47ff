"""Whisper's encoder, and the search for a change of language within a chunk."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from hf_robust_mt.speech.audio import convert_sample_rate
from hf_robust_mt.speech.chunks import FRAME_SECONDS, AudioChunk, find_phrase_cuts
from hf_robust_mt.speech.whisper_decoder import WhisperScorer
from hf_robust_mt.speech.whisper_languages import MAX_RULED_OUT_FRACTION
from hf_robust_mt.speech.whisper_settings import WhisperSettings

MIN_PHRASE_FRAME_COUNT = round(2.0 / FRAME_SECONDS)
# The decoder needs states of the padding to identify a language, so a phrase has at least these.
MIN_PADDING_STATE_COUNT = 25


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

    def split_by_language(self, scorer: WhisperScorer, chunks: Sequence[AudioChunk]) -> list[list[AudioChunk]]:
        """Cut each chunk at the pauses where its main language starts or stops. `scorer` has consumed no token.

        One decoder step attends to each phrase alone. Only a phrase that then seems foreign is encoded to confirm it.
        """
        cut_lists = [find_phrase_cuts(chunk.is_speech, MIN_PHRASE_FRAME_COUNT) for chunk in chunks]
        if not (self.settings.language_ids and any(cut_lists)):
            return [[chunk] for chunk in chunks]
        all_views = self._score_languages(scorer, self._create_phrase_mask(chunks, cut_lists).to(self.model.device))
        part_lists = []
        for chunk, cuts, views in zip(chunks, cut_lists, all_views, strict=True):
            probabilities = views[1 : len(cuts) + 2, main_index := views[0].argmax()]
            threshold = MAX_RULED_OUT_FRACTION * probabilities.max()
            flags = [
                bool(probability < threshold and self._score_phrase(phrase)[main_index] < threshold)
                for phrase, probability in zip(chunk.split_at_frames(cuts), probabilities, strict=True)
            ]
            changes = [cut for cut, (left, right) in zip(cuts, pairwise(flags), strict=True) if left != right]
            part_lists.append(chunk.split_at_frames(changes))
        return part_lists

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
