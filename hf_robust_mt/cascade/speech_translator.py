"""The cascade of Kazi et al. (2015): recognisers, ROVER, punctuation, sentence splitting and translation."""

__lazy_modules__ = ["hf_robust_mt.punctuation.punctuator", "hf_robust_mt.speech.transcriber"]

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hf_robust_mt.cascade.source_language import SourceLanguage
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.blocks import iterate_blocks
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.io.cue_layout import TimedText
from hf_robust_mt.punctuation.punctuator import Punctuator
from hf_robust_mt.speech.recognition import LanguageSpan, Recognition, group_words_by_language
from hf_robust_mt.speech.recordings import Recording, RecordingSource, create_recordings, raise_errors, read_duration
from hf_robust_mt.speech.rover import combine_timed_words
from hf_robust_mt.speech.sentences import join_timed_words, split_timed_sentences
from hf_robust_mt.speech.transcriber import Transcriber
from hf_robust_mt.text.tokens import split_tokens

# Short recordings are translated together, up to this many sentences of transcripts, or seconds of audio.
BLOCK_SENTENCE_COUNT, BLOCK_SECONDS = 1000, 120.0
NON_WORD_PATTERN = re.compile(r"<[A-Za-z_]{2,}>|\[[A-Za-z_]{2,}\]")  # Such as <unk> and [noise], but not [1].

type Transcript = list[tuple[TimedText, str | None]]  # Each sentence with its language.


class TranslatedSentence(NamedTuple):
    start: float
    end: float
    transcript: str
    translation: str


class SpeechTranslator:
    """Speech in a language that the translation model does not read is an `InputError`.

    Args:
        translate_segments: maps sentences to their translations, as the method of a `Translator` does.
        source_language: the language that it reads. It defaults to that of the `Translator` whose method it is, and for
            a multilingual one to the spoken language.
    """

    def __init__(
        self,
        translate_segments: Callable[[list[str]], list[str]],
        *,
        punctuator: "Punctuator | None" = None,
        source_language: str | None = None,
    ) -> None:
        self.translate_segments, self.punctuator = translate_segments, punctuator
        self.source_language = SourceLanguage(translate_segments, source_language)

    def translate_recordings(
        self, paths: Sequence[RecordingSource], transcribers: "Sequence[Transcriber]"
    ) -> Iterator[list[TranslatedSentence]]:
        """Yield the sentences of each recording. Several `transcribers`, given best first, are combined."""
        return raise_errors(self.iterate_outcomes(paths, transcribers))

    def iterate_outcomes(
        self, paths: Sequence[RecordingSource], transcribers: "Sequence[Transcriber]"
    ) -> Iterator[list[TranslatedSentence] | InputError]:
        """As `translate_recordings`, but yield the error of a recording, and continue."""
        for language in filter(None, (item.recognizer.text_language for item in transcribers)):
            self.source_language.check_language(language)
        recordings = create_recordings(paths)
        results = zip(*(transcriber.iterate_outcomes(recordings) for transcriber in transcribers), strict=True)
        # A detected language is better evidence than the one that a model assumes.
        indices = sorted(range(len(transcribers)), key=lambda index: bool(transcribers[index].recognizer.text_language))
        transcripts = (self._combine_results(*pair, indices) for pair in zip(recordings, results, strict=True))
        for recording_count in _iterate_block_sizes(recordings):
            block = list(islice(transcripts, recording_count))
            translations = self._translate_block([item for item in block if not isinstance(item, InputError)])
            yield from (item if isinstance(item, InputError) else next(translations) for item in block)

    def translate_transcripts(
        self, recordings: Iterable[Sequence[Sequence[TimedWord]]], *, language: str | None = None
    ) -> Iterator[list[TranslatedSentence]]:
        """Yield the sentences of each recording, which is given as the words of each recogniser."""
        spans = []
        if language is not None:
            self.source_language.check_language(language)
            spans = [LanguageSpan(0.0, math.inf, language, language)]
        transcripts = (self._create_transcript(word_lists, spans) for word_lists in recordings)
        for block in iterate_blocks(transcripts, min_total_length=BLOCK_SENTENCE_COUNT):
            yield from self._translate_block(block)

    def _combine_results(
        self, recording: Recording, outcomes: Sequence[Recognition | InputError], language_indices: Sequence[int]
    ) -> Transcript | InputError:
        try:
            results = list(raise_errors(outcomes))
            spans = next(filter(None, (results[index].languages for index in language_indices)), ())
            self.source_language.check_spans(spans, recording.name)
            return self._create_transcript([result.words for result in results], spans)
        except InputError as error:
            return error

    def _create_transcript(
        self, word_lists: Sequence[Sequence[TimedWord]], spans: Sequence[LanguageSpan]
    ) -> Transcript:
        words = combine_timed_words(word_lists) if len(word_lists) > 1 else word_lists[0]
        words = [word for word in words if not NON_WORD_PATTERN.fullmatch(word.text)]
        is_uppercase = "".join(word.text for word in words).isupper()
        if is_uppercase and sum(word.text.isupper() for word in words) > max(1, len(words) / 2):
            words = [word._replace(text=word.text.lower()) for word in words]  # The recogniser has no case.
        return [
            (join_timed_words(sentence), language)
            for language, group in group_words_by_language(words, spans)
            for sentence in split_timed_sentences(
                self._punctuate_words(group), language=language or self.source_language.code
            )
        ]

    def _punctuate_words(self, words: list[TimedWord]) -> list[TimedWord]:
        if self.punctuator is None:
            return words
        pairs = [(token, word) for word in words for token in split_tokens(word.text)]
        [tokens] = self.punctuator.punctuate_tokens([[token for token, _ in pairs]])
        return [word._replace(text=token.strip()) for token, (_, word) in zip(tokens, pairs, strict=True)]

    def _translate_block(self, transcripts: Sequence[Transcript]) -> Iterator[list[TranslatedSentence]]:
        texts: dict[str | None, list[str]] = {}
        for sentence, language in (pair for transcript in transcripts for pair in transcript):
            texts.setdefault(language, []).append(sentence.text)
        translations = {language: iter(self._translate_texts(items, language)) for language, items in texts.items()}
        for transcript in transcripts:
            yield [
                TranslatedSentence(start, end, text, next(translations[language]))
                for (text, start, end), language in transcript
            ]

    def _translate_texts(self, texts: list[str], language: str | None) -> list[str]:
        language = language or self.source_language.detect_language(texts)
        if not self.source_language.accepts_language(language):
            return texts
        with self.source_language.select_language(language):
            translations = list(self.translate_segments(texts))
        if len(translations) != len(texts):
            raise ValueError(f"translate_segments returned {len(translations)} translations of {len(texts)} sentences")
        return translations


def _iterate_block_sizes(recordings: Sequence[Recording]) -> Iterator[int]:
    """Count consecutive recordings of at most `BLOCK_SECONDS`, so that a finished one waits for no long one."""
    recording_count, block_seconds = 0, 0.0
    for duration in map(read_duration, recordings):
        seconds = 0.0 if isinstance(duration, InputError) else duration or math.inf
        if recording_count and block_seconds + seconds > BLOCK_SECONDS:
            yield recording_count
            recording_count, block_seconds = 0, 0.0
        recording_count, block_seconds = recording_count + 1, block_seconds + seconds
    yield recording_count
