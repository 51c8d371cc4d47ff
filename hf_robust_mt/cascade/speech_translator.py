"""The cascade of Kazi et al. (2015): recognisers, ROVER, punctuation, sentence splitting and translation."""

__lazy_modules__ = ["hf_robust_mt.punctuation.punctuator", "hf_robust_mt.speech.transcriber"]

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hf_robust_mt.io.blocks import iterate_blocks
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.punctuation.punctuator import Punctuator
from hf_robust_mt.speech.rover import combine_timed_words
from hf_robust_mt.speech.sentences import join_timed_words, split_timed_sentences
from hf_robust_mt.speech.transcriber import Transcriber
from hf_robust_mt.text.tokens import split_tokens

BLOCK_WORD_COUNT = 20_000  # Short recordings are translated together, up to this many words.
NON_WORD_PATTERN = re.compile(r"<\w+>|\[\w+\]")  # Such as <unk> and [noise].


class TranslatedSentence(NamedTuple):
    start: float
    end: float
    transcript: str
    translation: str


class SpeechTranslator:
    """`translate_segments` maps sentences to their translations, as the method of a `Translator` does."""

    def __init__(
        self, translate_segments: Callable[[list[str]], list[str]], *, punctuator: "Punctuator | None" = None
    ) -> None:
        self.translate_segments, self.punctuator = translate_segments, punctuator

    def translate_recordings(
        self, paths: Sequence[str | Path], transcribers: "Sequence[Transcriber]"
    ) -> Iterator[list[TranslatedSentence]]:
        """Yield the sentences of each recording. Several `transcribers`, given best first, are combined."""
        recordings = zip(*(transcriber.transcribe_recordings(paths) for transcriber in transcribers), strict=True)
        return self.translate_transcripts([result.words for result in results] for results in recordings)

    def translate_transcripts(
        self, recordings: Iterable[Sequence[Sequence[TimedWord]]]
    ) -> Iterator[list[TranslatedSentence]]:
        """Yield the sentences of each recording, which is given as the words of each recogniser."""
        for block in iterate_blocks(map(self._prepare_words, recordings), min_total_length=BLOCK_WORD_COUNT):
            yield from self._translate_block(block)

    def _prepare_words(self, word_lists: Sequence[Sequence[TimedWord]]) -> list[TimedWord]:
        words = combine_timed_words(word_lists) if len(word_lists) > 1 else word_lists[0]
        words = [word for word in words if not NON_WORD_PATTERN.fullmatch(word.text)]
        if "".join(word.text for word in words).isupper() and len(words) > 1:  # The recogniser has no case.
            words = [word._replace(text=word.text.lower()) for word in words]
        if self.punctuator is None:
            return words
        pairs = [(token, word) for word in words for token in split_tokens(word.text)]
        [tokens] = self.punctuator.punctuate_tokens([[token for token, _ in pairs]])
        return [word._replace(text=token.strip()) for token, (_, word) in zip(tokens, pairs, strict=True)]

    def _translate_block(self, recordings: Sequence[Sequence[TimedWord]]) -> Iterator[list[TranslatedSentence]]:
        sentence_lists = [list(map(join_timed_words, split_timed_sentences(words))) for words in recordings]
        translations = iter(self.translate_segments([item.text for items in sentence_lists for item in items]))
        for sentences in sentence_lists:
            yield [TranslatedSentence(start, end, text, next(translations)) for text, start, end in sentences]
