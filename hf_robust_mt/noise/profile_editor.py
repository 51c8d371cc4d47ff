"""Noise that imitates the recogniser of a profile."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain, pairwise
from random import Random

from hf_robust_mt.noise.error_spans import ErrorSpanSampler
from hf_robust_mt.noise.profile import NoiseProfile
from hf_robust_mt.noise.similar_phrases import Phrase, SimilarPhraseSampler
from hf_robust_mt.noise.tokens import concatenate_tokens, replace_word, split_marks, split_tokens, strip_marks
from hf_robust_mt.noise.word_samplers import CategoricalSampler
from hf_robust_mt.text.normalization import fold_text

MAX_SAMPLE_TEXT_COUNT = 150_000
MAX_PHRASE_COUNT = 50_000  # Of each length.
# The weight of similar-sounding phrases, relative to one observed confusion.
BACK_OFF_COUNT = 3


class ProfileEditor:
    """Replaces spans of words by confusions of the profile or by similar-sounding phrases of `texts`."""

    def __init__(self, profile: NoiseProfile, edit_rate: float, texts: Iterable[str]) -> None:
        """`edit_rate` is the expected number of edits per word of `texts`."""
        segments = [words for text in _sample_texts(texts) if (words := _normalize_tokens(split_tokens(text)[0]))]
        self._span_sampler = ErrorSpanSampler(profile)
        if segments:
            self._span_sampler.fit_scale(segments, edit_rate)
        observed_outputs: defaultdict[tuple[Phrase, int], Counter[Phrase]] = defaultdict(Counter)
        output_words: Counter[str] = Counter()
        for confusion in profile.confusions:
            source, output = tuple(confusion.source.split()), tuple(confusion.output.split())
            observed_outputs[source, len(output)][output] += confusion.occurrence_count
            output_words.update(dict.fromkeys(output, confusion.occurrence_count))
        self._observed_outputs = {key: CategoricalSampler(counts) for key, counts in observed_outputs.items()}
        self._output_words = CategoricalSampler(output_words)
        word_counts = Counter(chain.from_iterable(segments)) + Counter(profile.word_counts) + output_words
        self._similar_phrases = {
            word_count: SimilarPhraseSampler(dict(counts.most_common(MAX_PHRASE_COUNT)))
            for word_count, counts in (
                (1, Counter[Phrase]({(word,): count for word, count in word_counts.items() if word})),
                (2, Counter[Phrase](chain.from_iterable(map(pairwise, segments)))),
            )
        }

    def edit_tokens(self, tokens: list[str], rng: Random) -> list[str]:
        words, edited_tokens = _normalize_tokens(tokens), tokens.copy()
        for start, source_count, output_count in self._span_sampler.sample_spans(words, rng=rng):
            end = start + source_count
            output = reduce(concatenate_tokens, self._sample_output(tuple(words[start:end]), output_count, rng), "")
            if source_count:
                edited_tokens[start:end] = [""] * source_count
                if output:
                    merged_token = "".join(split_marks(tokens[start])[:2]) + split_marks(tokens[end - 1])[2]
                    edited_tokens[start] = replace_word(merged_token, output, is_first_token=start == 0)
            elif start < len(tokens):
                edited_tokens[start] = concatenate_tokens(output, tokens[start])
            else:
                leading_marks, word, trailing_marks = split_marks(tokens[-1])
                edited_tokens[-1] = leading_marks + concatenate_tokens(word, output) + trailing_marks
        return edited_tokens

    def _sample_output(self, source: Phrase, word_count: int, rng: Random) -> Phrase:
        if word_count == 0:
            return ()
        observed = self._observed_outputs.get((source, word_count))
        if observed and rng.random() * (observed.total_weight + BACK_OFF_COUNT) < observed.total_weight:
            return observed.sample_item(rng)
        if source and max(len(source), word_count) > 2:
            source_cut = 2 if len(source) > 2 else 1
            output_cut = min(2, round(word_count * source_cut / len(source)))
            first_part = self._sample_output(source[:source_cut], output_cut, rng)
            return first_part + self._sample_output(source[source_cut:], word_count - output_cut, rng)
        if source and (phrase := self._similar_phrases[word_count].sample_phrase(source, rng=rng)):
            return phrase
        return tuple(self._output_words.sample_item(rng) for _ in range(word_count))


def _normalize_tokens(tokens: Sequence[str]) -> list[str]:
    return [fold_text(token if token.isalnum() else strip_marks(token)) for token in tokens]


def _sample_texts(texts: Iterable[str]) -> list[str]:
    """Return evenly spaced texts, in one pass and in bounded memory."""
    sample, stride = [], 1
    for index, text in enumerate(texts):
        if index % stride == 0:
            sample.append(text)
            if len(sample) >= MAX_SAMPLE_TEXT_COUNT:
                sample, stride = sample[::2], 2 * stride
    return sample
