"""Translation of lines: sentence splitting, length-sorted batches and n-best lists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_options import LanguageOptions
from hf_robust_mt.neural.loading import select_device
from hf_robust_mt.progress import track_progress
from hf_robust_mt.search_options import PRECISIONS, check_model_count, check_search_options
from hf_robust_mt.text.language_detection import start_loading_identifier
from hf_robust_mt.text.segmentation import count_words, split_at_offsets, split_long_sentence, split_sentences
from hf_robust_mt.translation.candidates import (
    Candidate,
    combine_candidate_lists,
    create_copy,
    remove_duplicates,
    warn_about_truncation,
)
from hf_robust_mt.translation.language_tokens import has_language_pair_tokens, list_language_tokens
from hf_robust_mt.translation.languages import configure_languages, get_stored_languages
from hf_robust_mt.translation.loading import load_model
from hf_robust_mt.translation.model_adapter import ModelAdapter
from hf_robust_mt.translation.precision import convert_precision
from hf_robust_mt.translation.protection.frames import FramedText, iterate_framed_texts
from hf_robust_mt.translation.protection.protector import Protector
from hf_robust_mt.translation.sentence_decoding import DecodingOptions, SentenceDecoder

DEFAULT_BEAM_COUNT = 5
# A sentence of up to the lower bound is never split; the default applies where the model stores no count.
MIN_SPLIT_WORD_COUNT, DEFAULT_SPLIT_WORD_COUNT, MAX_SPLIT_WORD_COUNT = 20, 100, 200


class Part(NamedTuple):
    """A sentence, or an annotation beside one."""

    framed_text: FramedText
    chunks: list[str]


class Translator:
    """Translates lines of text with any Transformers sequence-to-sequence model.

    A line is split into sentences, and a sentence longer than those that the model was trained on into chunks.
    Names with unknown characters, symbols, addresses, codes and numbers come through every candidate.

    Args:
        source_prefix: prepended to each sentence and chunk. Defaults to the prefix that is stored in each model.
        other_models: models with their tokenizers, which decode as an ensemble with `model`.
        copies_unknown: makes a word-level model copy all unknown source words, and not only names and numbers.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        source_prefix: str | None = None,
        other_models: Sequence[tuple[PreTrainedModel, PreTrainedTokenizerBase]] = (),
        copies_unknown: bool = False,
    ) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self._adapters = [ModelAdapter(*pair, source_prefix) for pair in [(model, tokenizer), *other_models]]
        self._decoder = SentenceDecoder(self._adapters, copies_unknown=copies_unknown)
        self._protector = Protector(self._adapters)

    @classmethod
    def from_pretrained(
        cls,
        *names: str | Path,
        precision: str = "auto",
        device: str | None = None,
        copies_unknown: bool = False,
        **languages: str | None,
    ) -> Self:
        """Load a directory or a Hub id, or several as an ensemble.

        Args:
            device: defaults to a GPU if there is one.
            languages: the fields of `LanguageOptions`.
        """
        if precision not in PRECISIONS:
            raise InputError(f"precision must be one of {', '.join(PRECISIONS)}; received {precision!r}")
        check_model_count(len(names))
        if any(languages.values()):
            start_loading_identifier()
        device = select_device(device)
        loaded_pairs = (load_model(name, LanguageOptions(**languages)) for name in names)
        pairs = [(convert_precision(model.to(device), precision), tokenizer) for model, tokenizer in loaded_pairs]
        return cls(*pairs[0], other_models=pairs[1:], copies_unknown=copies_unknown)

    def list_source_languages(self) -> list[str]:
        """Return the codes for `use_source_language`. A model without a token for its source language has none."""
        if not has_language_pair_tokens(self.tokenizer):
            return []
        code_sets = (set(list_language_tokens(adapter.tokenizer)) for adapter in self._adapters)
        return sorted(set.intersection(*code_sets))

    @contextmanager
    def use_source_language(self, language: str) -> Iterator[None]:
        """Translate from `language` while the body runs, with its sentence boundaries and number words."""
        previous_language = self._adapters[0].languages.source_language
        try:
            self._set_source_language(language)
            yield
        finally:
            self._set_source_language(previous_language)

    def _set_source_language(self, language: str | None) -> None:
        for adapter in self._adapters:
            configure_languages(adapter.model, adapter.tokenizer, LanguageOptions(source_language=language))
            adapter.languages = get_stored_languages(adapter.model)
        self._protector = Protector(self._adapters)

    def translate_segments(
        self,
        lines: Iterable[str],
        *,
        num_beams: int | None = None,
        batch_size: int | None = None,
        first_line_number: int | None = 1,
    ) -> list[str]:
        """Return one translation per line; an empty line gives an empty one.

        Args:
            num_beams: defaults to the model's setting, or 5.
            batch_size: the most sentences per batch. It does not affect the result in float32.
            first_line_number: numbers the lines in warnings about the length limit; None disables the warnings.
        """
        candidate_lists = self.generate_n_best_lists(
            lines, n_best=1, num_beams=num_beams, batch_size=batch_size, first_line_number=first_line_number
        )
        return [candidates[0].text for candidates in candidate_lists]

    def generate_n_best_lists(
        self,
        lines: Iterable[str],
        *,
        n_best: int,
        num_beams: int | None = None,
        batch_size: int | None = None,
        first_line_number: int | None = 1,
    ) -> list[list[Candidate]]:
        """Return 1 to `n_best` distinct candidates per line, best first. The beam is widened to `n_best`."""
        if isinstance(lines, str):
            raise TypeError("lines must be an iterable of strings, not one string")
        check_search_options(num_beams=num_beams, n_best=n_best, batch_size=batch_size)
        lines = list(lines)
        if (index := next((index for index, line in enumerate(lines) if not isinstance(line, str)), None)) is not None:
            raise TypeError(f"lines[{index}] must be a string, received {lines[index]!r}")
        self._adapters[0].check_source_language(lines)
        num_beams = max(num_beams or self.model.generation_config.num_beams or DEFAULT_BEAM_COUNT, n_best)
        part_lists = [(line, self._split_line(line)) for line in lines]
        chunks = list(dict.fromkeys(chunk for _, parts in part_lists for part in parts for chunk in part.chunks))
        candidates_by_chunk = self._decode_chunks(chunks, num_beams, num_beams if n_best > 1 else 1, batch_size)
        candidate_lists = [
            _combine_parts(line, [_restore_part(part, candidates_by_chunk, n_best) for part in parts], n_best)
            for line, parts in part_lists
        ]
        if first_line_number is not None:
            warn_about_truncation(candidate_lists, first_line_number=first_line_number)
        return candidate_lists

    def _split_line(self, line: str) -> list[Part]:
        coverage = self._protector.coverage
        language = coverage.source_languages[0] if "." in line[:-1] and len(coverage.source_languages) == 1 else None
        return [
            Part(framed_text, self._split_sentence(framed_text.text) if framed_text.text else [])
            for sentence in split_sentences(line, language)
            for framed_text in iterate_framed_texts(sentence, coverage)
        ]

    def _split_sentence(self, sentence: str) -> list[str]:
        trained_count = getattr(self.model.config, "max_source_word_count", None) or DEFAULT_SPLIT_WORD_COUNT
        trained_count = min(trained_count, MAX_SPLIT_WORD_COUNT)
        max_word_count = max(trained_count, MIN_SPLIT_WORD_COUNT)
        # Few training sentences are near the maximum, so chunks are shorter than that.
        chunk_word_count = max(1, trained_count * 2 // 3)
        chunks = split_long_sentence(sentence, max_word_count=max_word_count, chunk_word_count=chunk_word_count)
        return [part for chunk in chunks for part in self._split_to_position_limit(chunk)]

    def _split_to_position_limit(self, text: str) -> list[str]:
        """Halve `text` until each part has no more tokens than the model has position embeddings."""
        if len(text) == 1 or not any(adapter.exceeds_position_limit(text) for adapter in self._adapters):
            return [text]
        if (word_count := count_words(text)) > 1:
            halves = split_long_sentence(text, max_word_count=1, chunk_word_count=(word_count + 1) // 2)
        else:
            halves = split_at_offsets(text, [len(text) // 2])
        if len(halves) == 1:  # An address or a number, which the model never reads.
            return halves
        return [part for half in halves for part in self._split_to_position_limit(half)]

    def _decode_chunks(
        self, chunks: Sequence[str], beam_size: int, result_count: int, batch_size: int | None
    ) -> dict[str, list[Candidate]]:
        with ExitStack() as stack:
            for adapter in self._adapters:
                stack.callback(adapter.model.train, adapter.model.training)
                adapter.model.eval()
            progress = stack.enter_context(track_progress("translating", unit="sentences", total=len(chunks)))
            options = DecodingOptions(beam_size, batch_size, progress)

            def search_sources(sources: Sequence[str], is_whole_beam: bool) -> list[list[Candidate]]:
                return self._decoder.decode_sentences(sources, beam_size if is_whole_beam else result_count, options)

            return self._protector.decode_sentences(chunks, search_sources)


def _restore_part(part: Part, candidates_by_chunk: Mapping[str, list[Candidate]], count: int) -> list[Candidate]:
    candidates = combine_candidate_lists([candidates_by_chunk[chunk] for chunk in part.chunks], count)
    if not candidates[0].token_count:
        return [create_copy(part.framed_text.source)]
    if part.framed_text.text == part.framed_text.source:
        return candidates
    return remove_duplicates([replace(item, text=part.framed_text.restore_frame(item.text)) for item in candidates])


def _combine_parts(line: str, candidate_lists: Sequence[list[Candidate]], count: int) -> list[Candidate]:
    """A line of which the model has read no part is copied with its spacing."""
    candidates = combine_candidate_lists(candidate_lists, count)
    return candidates if candidates[0].token_count else [create_copy(line)]
