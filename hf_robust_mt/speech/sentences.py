"""Grouping of timed words into sentences."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.io.cue_layout import TimedText
from hf_robust_mt.text.sentence_boundaries import iterate_sentence_ends
from hf_robust_mt.text.tokens import join_texts, terminate_text

# A pause of this length ends a sentence, in a transcript without and with sentence-final marks.
UNPUNCTUATED_PAUSE_SECONDS, PUNCTUATED_PAUSE_SECONDS = 0.6, 2.5
MAX_UNPUNCTUATED_WORD_COUNT, MAX_PUNCTUATED_WORD_COUNT = 30, 100


def split_timed_sentences(words: Sequence[TimedWord], *, language: str | None = None) -> list[list[TimedWord]]:
    """Cut after sentence-final marks and at long pauses, and an over-long sentence at its longest central pause.

    `language` selects the rules for abbreviations and ordinals.
    """
    texts = [terminate_text(word.text) for word in words]
    word_ends = list(accumulate(map(len, texts)))
    # The appended word makes a mark at the very end count too.
    ends = {bisect_left(word_ends, end) for end in iterate_sentence_ends("".join(texts) + " x", language)}
    is_punctuated = len(ends) * MAX_PUNCTUATED_WORD_COUNT >= len(words)
    max_pause = PUNCTUATED_PAUSE_SECONDS if is_punctuated else UNPUNCTUATED_PAUSE_SECONDS
    max_word_count = MAX_PUNCTUATED_WORD_COUNT if is_punctuated else MAX_UNPUNCTUATED_WORD_COUNT
    cuts = [index for index in range(1, len(words)) if index - 1 in ends or _measure_pause(words, index) >= max_pause]
    spans = pairwise([0, *cuts, len(words)]) if words else ()
    return [part for start, stop in spans for part in _iterate_parts(list(words[start:stop]), max_word_count)]


def join_timed_words(words: Sequence[TimedWord]) -> TimedText:
    return TimedText(join_texts(word.text for word in words), words[0].start, max(word.end for word in words))


def _measure_pause(words: Sequence[TimedWord], index: int) -> float:
    return words[index].start - words[index - 1].end


def _iterate_parts(words: list[TimedWord], max_word_count: int) -> Iterator[list[TimedWord]]:
    if len(words) <= max_word_count:
        yield words
        return
    cut = max(range(len(words) // 4, 3 * len(words) // 4), key=lambda index: _measure_pause(words, index))
    yield from _iterate_parts(words[:cut], max_word_count)
    yield from _iterate_parts(words[cut:], max_word_count)
