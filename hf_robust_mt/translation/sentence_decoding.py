"""The beam search on sentences, for one model or an ensemble."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import batched
from typing import NamedTuple

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.degenerate_outputs import is_empty_output, is_looping_output
from hf_robust_mt.modeling.beam_search import SearchConfig
from hf_robust_mt.modeling.loop_guard import LoopRule
from hf_robust_mt.modeling.search_batches import search_sources, select_batch_size
from hf_robust_mt.modeling.step_scorer import StepScorer
from hf_robust_mt.modeling.vocabulary import UNKNOWN_TOKEN_ID
from hf_robust_mt.progress import ProgressTask
from hf_robust_mt.translation.candidates import Candidate, create_candidate, remove_duplicates
from hf_robust_mt.translation.languages import check_same_languages
from hf_robust_mt.translation.model_adapter import ModelAdapter
from hf_robust_mt.translation.scorers import EnsembleScorer
from hf_robust_mt.translation.unknown_copying import PLACEHOLDER_PREFIX, decode_with_copies

MIN_RETRY_BEAM_COUNT = 5
RETRY_LOOP_RULE = LoopRule(phrase_length=1, source_phrase_length=2)
SENTENCES_PER_SEARCH = 16_384  # Bounds the memory of token ids.


class DecodingOptions(NamedTuple):
    beam_size: int
    batch_size: int | None
    progress: ProgressTask


class SentenceDecoder:
    """The first of `adapters` supplies the search settings and the length limits."""

    def __init__(self, adapters: Sequence[ModelAdapter], *, copies_unknown: bool = False) -> None:
        self.adapters = adapters
        self.primary_adapter = adapters[0]
        # A subword vocabulary spells every word, so its model never learns the unknown token.
        self.is_word_level = self.primary_adapter.is_lstm and adapters[0].tokenizer.target_vocabulary.is_word_level
        self.copies_unknown = copies_unknown
        check_same_languages({f"model {number}": adapter.languages for number, adapter in enumerate(adapters, 1)})
        for number, adapter in enumerate(adapters[1:], 2):
            if adapter.describe_target_vocabulary() != self.primary_adapter.describe_target_vocabulary():
                raise InputError(
                    f"models 1 and {number} of the ensemble have different target vocabularies. "
                    "Combine models that were trained on the same text, or fine-tuned from the same model."
                )

    def decode_sentences(
        self, sentences: Sequence[str], result_count: int, options: DecodingOptions
    ) -> list[list[Candidate]]:
        """Return the distinct candidates of each sentence, best first."""
        groups: dict[bool, list[str]] = {}
        for sentence in sorted(dict.fromkeys(sentences), key=len):
            allows_unknown = self.is_word_level and (self.copies_unknown or PLACEHOLDER_PREFIX in sentence)
            groups.setdefault(allows_unknown, []).append(sentence)
        candidates_by_sentence: dict[str, list[Candidate]] = {}
        for allows_unknown, group in groups.items():
            config = self.primary_adapter.create_search_config(options.beam_size, result_count)
            if allows_unknown:
                suppressed_ids = [item for item in config.suppressed_token_ids if item != UNKNOWN_TOKEN_ID]
                config = replace(config, suppressed_token_ids=suppressed_ids)
            for block in batched(group, SENTENCES_PER_SEARCH):
                candidates_by_sentence.update(zip(block, self._decode_block(block, config, options), strict=True))
        return [candidates_by_sentence[sentence] for sentence in sentences]

    def _decode_block(
        self, sentences: Sequence[str], config: SearchConfig, options: DecodingOptions
    ) -> list[list[Candidate]]:
        """The search sees only tokens. Where its best text is empty or loops, a stricter search follows."""
        candidate_lists, result_count = self._search_sentences(sentences, config, options), config.result_count
        retry_beam_size = max(config.beam_size, MIN_RETRY_BEAM_COUNT)
        config = replace(config, beam_size=retry_beam_size, result_count=retry_beam_size, loop_rule=RETRY_LOOP_RULE)
        indices_by_emptiness: dict[bool, list[int]] = {}
        for index, (sentence, (best, *_)) in enumerate(zip(sentences, candidate_lists, strict=True)):
            if is_degenerate(best, sentence):
                indices_by_emptiness.setdefault(is_empty_output(best.text, sentence), []).append(index)
        for is_empty, group in indices_by_emptiness.items():
            config = replace(config, initially_suppressed_token_ids=self._wordless_token_ids if is_empty else ())
            retry_lists = self._search_sentences([sentences[index] for index in group], config, options)
            for index, candidates in zip(group, retry_lists, strict=True):
                valid_candidates = [item for item in candidates if not is_degenerate(item, sentences[index])]
                candidate_lists[index] = (valid_candidates or candidates)[:result_count]
        return candidate_lists

    @cached_property
    def _wordless_token_ids(self) -> list[int]:
        texts = self.primary_adapter.decode_token_ids(
            [[token_id] for token_id in range(self.primary_adapter.target_vocabulary_size)]
        )
        return [token_id for token_id, text in enumerate(texts) if not any(map(str.isalnum, text))]

    def _search_sentences(
        self, sentences: Sequence[str], config: SearchConfig, options: DecodingOptions
    ) -> list[list[Candidate]]:
        options.progress.total = max(options.progress.total or 0, options.progress.count + len(sentences))
        source_sets = [adapter.encode_sentences(sentences) for adapter in self.adapters]

        def create_scorer(rows: list[int]) -> StepScorer:
            scorers = [
                adapter.create_scorer([sources[row] for row in rows])
                for adapter, sources in zip(self.adapters, source_sets, strict=True)
            ]
            weakref.finalize(scorers[0], options.progress.advance_count, len(rows))  # When the batch ends.
            return scorers[0] if len(scorers) == 1 else EnsembleScorer(scorers)

        device = self.primary_adapter.model.device
        batch_size = options.batch_size or select_batch_size(
            device, config.beam_size * self.primary_adapter.relative_hypothesis_size
        )
        max_lengths = self.primary_adapter.compute_max_lengths(source_sets[0])
        beams = search_sources(create_scorer, source_sets[0], max_lengths, config, device=device, batch_size=batch_size)
        rows = [
            (hypothesis.token_ids, sentence)
            for beam, sentence in zip(beams, sentences, strict=True)
            for hypothesis in beam
        ]
        if self.is_word_level and UNKNOWN_TOKEN_ID not in config.suppressed_token_ids:
            tokenizer = self.primary_adapter.tokenizer
            texts = (decode_with_copies(tokenizer, *row, copies_all=self.copies_unknown) for row in rows)
        else:
            texts = (text for text in self.primary_adapter.decode_token_ids([token_ids for token_ids, _ in rows]))
        return [remove_duplicates([create_candidate(next(texts), item, config) for item in beam]) for beam in beams]


def is_degenerate(candidate: Candidate, source: str) -> bool:
    return is_empty_output(candidate.text, source) or is_looping_output(candidate.text, [source])
