"""Where a profile's errors occur in a segment, and how many words each one replaces and writes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from random import Random
from typing import NamedTuple

from hf_robust_mt.noise.profile import END_OF_SEGMENT, NoiseProfile
from hf_robust_mt.noise.word_samplers import CategoricalSampler

# The weight of the back-off estimate: as occurrences for an error rate, and as errors for a distribution of sizes.
RATE_PRIOR_COUNT, SIZE_PRIOR_COUNT = 20, 4
MAX_CLASS_WORD_LENGTH, MAX_RARE_WORD_COUNT = 6, 2
SIMULATED_WORD_COUNT = 60_000
MAX_SCALE = 1000.0

type WordClass = tuple[int, bool]
type SpanSize = tuple[int, int]


class ErrorSpan(NamedTuple):
    """Replaces `source_count` words from `start` on by `output_count` others."""

    start: int
    source_count: int
    output_count: int


class SimulationResult(NamedTuple):
    edit_rate: float
    error_free_fraction: float


class ErrorSpanSampler:
    """Each word has its own rate and sizes of errors, which back off to those of words of similar length and frequency.

    Attributes:
        scale: multiplies every rate.
        dispersion: the variance of a gamma-distributed factor on the rates of each segment.
    """

    def __init__(self, profile: NoiseProfile) -> None:
        self.scale, self.dispersion = 1.0, profile.dispersion
        self._word_counts = profile.word_counts
        word_sizes: defaultdict[str, Counter[SpanSize]] = defaultdict(Counter)
        class_sizes: defaultdict[WordClass, Counter[SpanSize]] = defaultdict(Counter)
        for word, source, output, count in profile.confusions:
            for sizes in (word_sizes[word], class_sizes[self._classify_word(word)]):
                sizes[len(source.split()), len(output.split())] += count
        all_sizes = sum(class_sizes.values(), Counter[SpanSize]())
        self._all_sizes = CategoricalSampler(all_sizes)
        self._word_sizes = {word: CategoricalSampler(sizes) for word, sizes in word_sizes.items()}
        self._class_sizes = {word_class: CategoricalSampler(sizes) for word_class, sizes in class_sizes.items()}
        class_counts: Counter[WordClass] = Counter()
        for word, count in profile.word_counts.items():
            class_counts[self._classify_word(word)] += count
        mean_rate = all_sizes.total() / max(class_counts.total(), 1)
        self._class_rates = {
            word_class: _estimate_rate(class_sizes[word_class].total(), class_counts[word_class], mean_rate)
            for length in range(MAX_CLASS_WORD_LENGTH + 1)
            for word_class in ((length, False), (length, True))
        }
        self._word_rates = {
            word: _estimate_rate(word_sizes[word].total(), count, self._class_rates[self._classify_word(word)])
            for word, count in profile.word_counts.items()
        }

    def sample_spans(self, words: Sequence[str], *, rng: Random) -> Iterator[ErrorSpan]:
        """Yield spans in order, with a correct word between any two, as in the profile."""
        factor = self.scale * (rng.gammavariate(1 / self.dispersion, self.dispersion) if self.dispersion > 1e-6 else 1)
        next_start = 0
        for start, word in enumerate([*words, END_OF_SEGMENT] if words else ()):
            rate = self._word_rates.get(word) or self._class_rates[self._classify_word(word)]
            if start >= next_start and rng.random() < factor * rate:
                source_count, output_count = self._sample_size(word, rng)
                if (excess_count := start + source_count - len(words)) > 0:  # The segment ends inside the span.
                    source_count, output_count = source_count - excess_count, max(output_count - excess_count, 0)
                if source_count or output_count:
                    yield ErrorSpan(start, source_count, output_count)
                next_start = start + source_count + 1

    def fit_scale(self, segments: Sequence[Sequence[str]], edit_rate: float, *, iteration_count: int = 6) -> None:
        """Set `scale` so that `segments`, which all have words, receive `edit_rate` edits per word on average."""
        for _ in range(iteration_count):
            simulated_rate = max(self.simulate_errors(segments).edit_rate, 1 / SIMULATED_WORD_COUNT)
            self.scale = min(self.scale * edit_rate / simulated_rate, MAX_SCALE)

    def simulate_errors(self, segments: Sequence[Sequence[str]]) -> SimulationResult:
        rng = Random(0)
        word_count, edit_counts = 0, []
        for words in cycle(rng.sample(segments, min(len(segments), SIMULATED_WORD_COUNT))):
            spans = self.sample_spans(words[:SIMULATED_WORD_COUNT], rng=rng)
            edit_counts.append(sum(max(span.source_count, span.output_count) for span in spans))
            if (word_count := word_count + min(len(words), SIMULATED_WORD_COUNT)) >= SIMULATED_WORD_COUNT:
                break
        return SimulationResult(sum(edit_counts) / word_count, edit_counts.count(0) / len(edit_counts))

    def _classify_word(self, word: str) -> WordClass:
        return min(len(word), MAX_CLASS_WORD_LENGTH), self._word_counts.get(word, 0) <= MAX_RARE_WORD_COUNT

    def _sample_size(self, word: str, rng: Random) -> SpanSize:
        for sizes in (self._word_sizes.get(word), self._class_sizes.get(self._classify_word(word))):
            if sizes and rng.random() * (sizes.total_weight + SIZE_PRIOR_COUNT) < sizes.total_weight:
                return sizes.sample_item(rng)
        return self._all_sizes.sample_item(rng)


def _estimate_rate(error_count: int, occurrence_count: int, prior_rate: float) -> float:
    return (error_count + RATE_PRIOR_COUNT * prior_rate) / (occurrence_count + RATE_PRIOR_COUNT)
