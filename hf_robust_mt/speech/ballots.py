"""The weighted hypotheses that vote in ROVER."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise

import regex

from hf_robust_mt.alignment.compounds import PartsByIndex, split_compounds
from hf_robust_mt.alignment.edits import check_word_count
from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.degenerate_outputs import is_looping_output
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.search_options import check_model_count
from hf_robust_mt.text.tokens import normalize_token, split_tokens

# One system's output for one segment.
type Transcript = str | Sequence[NBestRow] | Sequence[TimedWord]
type Entry = tuple[int, int]  # A ballot index and a token index.

# The weights of a hypothesis that alone loops, and of one with no word where most others have some.
LOOP_FACTOR, EMPTY_FACTOR = 0.25, 0.5
MIN_LOOP_LENGTH_RATIO = 1.3
# A word with the confidence c has the vote 1 + CONFIDENCE_SLOPE * (c - NEUTRAL_CONFIDENCE), and any other has 1.
CONFIDENCE_SLOPE, NEUTRAL_CONFIDENCE = 0.55, 0.8
TIE_BREAKING_STEP = 1e-6
JOINERS = "-‐‑–—/"
_PART_BOUNDARY = regex.compile(rf"[{JOINERS}](?<=\w.)[{JOINERS}]*+\K(?=\w)")


@dataclass(frozen=True, slots=True)
class Ballot:
    """One hypothesis. `timed_words` is parallel to `tokens`, and `continuations` indexes the later parts of words."""

    tokens: Sequence[str]
    weight: float
    timed_words: Sequence[TimedWord] | None = None
    continuations: frozenset[int] = frozenset()

    def compute_vote(self, index: int) -> float:
        if self.timed_words is None or (confidence := self.timed_words[index].confidence) is None:
            return self.weight
        return self.weight * (1 + CONFIDENCE_SLOPE * (confidence - NEUTRAL_CONFIDENCE))

    def find_word_span(self, index: int) -> range:
        """Return the indices of all parts of the word that has the token `index`."""
        start, stop = index, index + 1
        while start in self.continuations:
            start -= 1
        while stop in self.continuations:
            stop += 1
        return range(start, stop)

    def describe_form(self, start: int, stop: int) -> tuple[str, tuple[bool, ...]]:
        """Return the tokens without case and outer punctuation, and whether each continues a word."""
        flags = tuple(index in self.continuations for index in range(start, stop))
        return normalize_token("".join(self.tokens[start:stop])), flags

    def divide_tokens(self, parts_by_index: PartsByIndex) -> "Ballot":
        """Replace tokens by their parts, which share the token's time by their length."""
        if not parts_by_index:
            return self
        groups = [parts_by_index.get(index, (token,)) for index, token in enumerate(self.tokens)]
        starts = list(accumulate(map(len, groups), initial=0))
        continuations = {starts[index] for index in self.continuations}
        continuations.update(*(range(starts[index] + 1, starts[index + 1]) for index in parts_by_index))
        timed_words = self.timed_words and [
            part
            for word, parts in zip(self.timed_words, groups, strict=True)
            for part in ((word,) if len(parts) == 1 else _divide_time(word, parts))
        ]
        return Ballot(list(chain.from_iterable(groups)), self.weight, timed_words, frozenset(continuations))


def _divide_time(word: TimedWord, parts: Sequence[str]) -> list[TimedWord]:
    offsets = list(accumulate((len(part.rstrip()) for part in parts), initial=0))
    times = [word.start + (word.end - word.start) * offset / offsets[-1] for offset in offsets[:-1]]
    return [word._replace(start=start, end=end) for start, end in pairwise([*times, word.end])]


def check_weights(weights: Sequence[float], system_count: int) -> None:
    check_model_count(system_count, noun="systems")
    if len(weights) != system_count:
        raise InputError(f"expected one weight for each of the {system_count} systems, received {len(weights)}")
    if not (all(0 <= weight < math.inf for weight in weights) and any(weights)):
        raise InputError(f"weights must be non-negative and not all 0, received {list(weights)}")


def create_ballots(
    transcripts: Sequence[Transcript], weights: Sequence[float] | None, names: Sequence[str] | None
) -> list[Ballot]:
    """Return ballots whose compounds are divided alike, or none if most of the weight has no words."""
    weights = [1.0] * len(transcripts) if weights is None else weights
    check_weights(weights, len(transcripts))
    ballots, max_weight = [], max(weights)
    for index, (transcript, weight) in enumerate(zip(transcripts, weights, strict=True)):
        for ballot in _convert_transcript(transcript, weight / max_weight) if weight else ():
            check_word_count(len(ballot.tokens), location=names[index] if names else f"transcripts[{index}]")
            ballots.append(ballot)
    if 2 * sum(ballot.weight for ballot in ballots if ballot.tokens) < sum(ballot.weight for ballot in ballots):
        return []
    ballots = list(map(_divide_at_joiners, _adjust_weights(ballots)))
    parts = split_compounds([ballot.tokens for ballot in ballots], [ballot.weight for ballot in ballots])
    return list(map(Ballot.divide_tokens, ballots, parts))


def _adjust_weights(ballots: Sequence[Ballot]) -> Iterator[Ballot]:
    texts = ["".join(ballot.tokens) for ballot in ballots]
    min_loop_length = MIN_LOOP_LENGTH_RATIO * min(len(text) for text in texts if text)
    for index, (ballot, text) in enumerate(zip(ballots, texts, strict=True)):
        factor = 1.0 if text else EMPTY_FACTOR
        if len(text) > min_loop_length and is_looping_output(text, texts[:index] + texts[index + 1 :]):
            factor = LOOP_FACTOR
        yield replace(ballot, weight=ballot.weight * factor * (1 + TIE_BREAKING_STEP / (index + 1)))


def _divide_at_joiners(ballot: Ballot) -> Ballot:
    """The parts of `New-York-Büro` vote by themselves, also against `New Work Büro`."""
    if not _PART_BOUNDARY.search("".join(ballot.tokens)):
        return ballot
    parts = {token: _PART_BOUNDARY.split(token) for token in set(ballot.tokens) if not token.rstrip().isalnum()}
    return ballot.divide_tokens({index: parts[token] for index, token in enumerate(ballot.tokens) if token in parts})


def _convert_transcript(transcript: Transcript, weight: float) -> list[Ballot]:
    if isinstance(transcript, str):
        return [Ballot(split_tokens(transcript), weight)]
    if rows := [item for item in transcript if isinstance(item, NBestRow)]:  # The rows share the weight by posterior.
        best_total = max(row.total for row in rows)
        masses = [math.exp(row.total - best_total) for row in rows]
        scale = weight / sum(masses)
        return [Ballot(split_tokens(row.text), scale * mass) for row, mass in zip(rows, masses, strict=True)]
    words = [word for word in transcript if isinstance(word, TimedWord)]
    if not all(0 <= (word.confidence or 0) <= 1 for word in words):  # Logarithms or percentages.
        words = [word._replace(confidence=None) for word in words]
    parts = {
        index: split_tokens(word.text)
        for index, word in enumerate(words)
        if not word.text.isascii() and word.text.strip()
    }
    return [Ballot([f"{word.text} " for word in words], weight, words).divide_tokens(parts)]
