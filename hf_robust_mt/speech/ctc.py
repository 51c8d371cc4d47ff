"""Recognition with a CTC model, such as wav2vec 2.0."""

from collections.abc import Sequence
from itertools import batched, chain
from threading import Event
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.modeling.search_batches import map_in_threads
from hf_robust_mt.speech.audio import SAMPLE_RATE
from hf_robust_mt.speech.chunks import AudioChunk
from hf_robust_mt.speech.ctc_search import search_prefixes
from hf_robust_mt.speech.recognition import Recognition, RecognitionOptions, TokenTimes, create_timed_words
from hf_robust_mt.translation.candidates import Candidate, remove_duplicates

MIN_SAMPLE_COUNT = SAMPLE_RATE // 4  # Covers the receptive field of the convolutions.


class CtcRecognizer:
    """A vocabulary of capitals has no case, so its output is lowercase."""

    max_chunk_seconds = 15.0  # The cost of attention is quadratic.

    def __init__(self, model: PreTrainedModel, feature_extractor: Any, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.feature_extractor = model, feature_extractor
        self._blank_id = model.config.pad_token_id
        delimiter = getattr(tokenizer, "word_delimiter_token", None)
        silent_tokens = {None, *tokenizer.all_special_tokens}
        self._pieces = [
            " " if token == delimiter else "" if token in silent_tokens else token.replace("▁", " ")
            for token in tokenizer.convert_ids_to_tokens(range(model.config.vocab_size))
        ]
        self._pieces[self._blank_id] = ""
        if "".join(self._pieces).isupper():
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
        inputs = self.feature_extractor(waveforms, sampling_rate=SAMPLE_RATE, padding=True, return_tensors="pt")
        logits = self.model(**inputs.to(self.model.device, self.model.dtype)).logits
        frames_per_sample = logits.shape[1] / max(map(len, waveforms))
        return [
            row[: round(len(waveform) * frames_per_sample)].log_softmax(dim=-1, dtype=torch.float32).cpu()
            for row, waveform in zip(logits, waveforms, strict=True)
        ]

    def _create_recognition(self, chunk: AudioChunk, scores: Tensor, options: RecognitionOptions) -> Recognition:
        """Word times come from the best path, which is the best candidate unless a beam search finds another."""
        path_scores, path = scores.max(dim=-1)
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
            hypotheses = search_prefixes(scores.exp().numpy(), blank_id=self._blank_id, beam_size=options.num_beams)
        candidates = remove_duplicates([self._create_candidate(*hypothesis) for hypothesis in hypotheses])
        return Recognition(candidates[: options.n_best], words)

    def _create_candidate(self, token_ids: Sequence[int], score: float) -> Candidate:
        text = " ".join("".join(map(self._pieces.__getitem__, token_ids)).split())
        return Candidate(text=text, score=score, log_probability=score, token_count=len(token_ids), is_truncated=False)
