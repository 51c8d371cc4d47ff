"""ROVER (Fiscus 1997): voting on each slot of the confusion network of several transcripts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hf_robust_mt.alignment.confusion_network import Slot, build_confusion_network
from hf_robust_mt.alignment.edits import check_word_count
from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.degenerate_outputs import is_looping_output
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.search_options import check_model_count
from hf_robust_mt.text.tokens import normalize_token, split_tokens

# One system's output for one segment.
type Transcript = str | Sequence[NBestRow] | Sequence[TimedWord]

# The weights of a hypothesis that loops, and of one with no word where most others have some.
LOOP_FACTOR, EMPTY_FACTOR = 0.25, 0.5
MIN_LOOP_LENGTH_RATIO = 1.3
# A word with the confidence c has the vote 1 + CONFIDENCE_SLOPE * (c - NEUTRAL_CONFIDENCE), and any other has 1.
CONFIDENCE_SLOPE, NEUTRAL_CONFIDENCE = 0.55, 0.8
TIE_BREAKING_STEP = 1e-6


@dataclass(frozen=True, slots=True)
class Ballot:
    """One hypothesis. `timed_words` is parallel to `tokens`."""

    tokens: Sequence[str]
    weight: float
    timed_words: Sequence[TimedWord] | None = None


class Winner(NamedTuple):
    """`entries` holds the (ballot index, token index) pairs that voted for the token, and `share` their part."""

    token: str
    entries: list[tuple[int, int]]
    share: float


def combine_transcripts(transcripts: Sequence[Transcript], weights: Sequence[float] | None = None) -> str:
    """Return the voted text of one segment. The systems are given best first, which decides a tie."""
    ballots = _create_ballots(transcripts, weights)
    return "".join([winner.token for winner in _count_votes(ballots)]).rstrip()


def combine_timed_words(
    transcripts: Sequence[Sequence[TimedWord]], weights: Sequence[float] | None = None
) -> list[TimedWord]:
    """Return the voted words with their voters' mean times, and their share of the vote as the confidence."""
    ballots, words, previous_start = _create_ballots(transcripts, weights), [], -math.inf
    timed_word_lists = [ballot.timed_words or () for ballot in ballots]
    for token, entries, share in _count_votes(ballots):
        _, starts, ends, _ = zip(*[timed_word_lists[ballot][index] for ballot, index in entries], strict=True)
        previous_start = max(previous_start, sum(starts) / len(starts))
        words.append(TimedWord(token.strip(), previous_start, max(previous_start, sum(ends) / len(ends)), share))
    return words


def check_weights(weights: Sequence[float], system_count: int) -> None:
    check_model_count(system_count, noun="systems")
    if len(weights) != system_count:
        raise InputError(f"expected one weight for each of the {system_count} systems, received {len(weights)}")
    if not (all(0 <= weight < math.inf for weight in weights) and any(weights)):
        raise InputError(f"weights must be non-negative and not all 0, received {list(weights)}")


def _create_ballots(transcripts: Sequence[Transcript], weights: Sequence[float] | None) -> list[Ballot]:
    weights = [1.0] * len(transcripts) if weights is None else weights
    check_weights(weights, len(transcripts))
    max_weight = max(weights)
    ballots = [
        ballot
        for transcript, weight in zip(transcripts, weights, strict=True)
        if weight
        for ballot in _convert_transcript(transcript, weight / max_weight)
    ]
    check_word_count(max(len(ballot.tokens) for ballot in ballots), location="a transcript")
    if 2 * sum(ballot.weight for ballot in ballots if ballot.tokens) < sum(ballot.weight for ballot in ballots):
        return []
    min_loop_length = MIN_LOOP_LENGTH_RATIO * min(len("".join(item.tokens)) for item in ballots if item.tokens)
    texts = ["".join(ballot.tokens) for ballot in ballots]
    for index, text in enumerate(texts):
        if not text:
            ballots[index] = replace(ballots[index], weight=EMPTY_FACTOR * ballots[index].weight)
        elif len(text) > min_loop_length and is_looping_output(text, [min(filter(None, texts), key=len)]):
            ballots[index] = replace(ballots[index], weight=LOOP_FACTOR * ballots[index].weight)
    return ballots


def _convert_transcript(transcript: Transcript, weight: float) -> list[Ballot]:
    if isinstance(transcript, str):
        return [Ballot(split_tokens(transcript), weight)]
    if rows := [item for item in transcript if isinstance(item, NBestRow)]:  # The rows share the weight by posterior.
        best_total = max(row.total for row in rows)
        masses = [math.exp(row.total - best_total) for row in rows]
        scale = weight / sum(masses)
        return [Ballot(split_tokens(row.text), scale * mass) for row, mass in zip(rows, masses, strict=True)]
    tokens, timed_words = [], []
    for word in transcript:
        if isinstance(word, TimedWord):
            word_tokens = [f"{word.text} "] if word.text.isascii() else split_tokens(word.text)
            tokens += word_tokens
            timed_words += [word] * len(word_tokens)
    return [Ballot(tokens, weight, timed_words)]


def _count_votes(ballots: Sequence[Ballot]) -> list[Winner]:
    times = [[word.start for word in ballot.timed_words or ()] or None for ballot in ballots]
    slots = build_confusion_network([list(map(normalize_token, ballot.tokens)) for ballot in ballots], times)
    weights = [ballot.weight * (1 + TIE_BREAKING_STEP / rank) for rank, ballot in enumerate(ballots, 1)]
    speller, winners, total_weight = _Speller(ballots), [], sum(weights)
    for slot in slots:
        if len(slot.entries) == 1 and slot.entry_count == len(ballots):
            entries, share = slot.entries[slot.word], 1.0
        else:
            entries, share = _select_entries(slot, ballots, weights, total_weight)
        if entries:
            winners.append(Winner(speller.select_token(entries), entries, share))
    return winners


def _select_entries(
    slot: Slot, ballots: Sequence[Ballot], weights: Sequence[float], total_weight: float
) -> tuple[list[tuple[int, int]], float]:
    """Return the entries of the word with the most votes, and its share. No entry means that no word wins."""
    best_entries, best_vote, empty_vote = [], 0.0, total_weight
    for entries in slot.entries.values():
        vote = 0.0
        for ballot_index, token_index in entries:
            weight, timed_words = weights[ballot_index], ballots[ballot_index].timed_words
            empty_vote -= weight
            confidence = timed_words[token_index].confidence if timed_words else None
            if confidence is not None and 0 <= confidence <= 1:
                weight *= 1 + CONFIDENCE_SLOPE * (confidence - NEUTRAL_CONFIDENCE)
            vote += weight
        if vote > best_vote:
            best_entries, best_vote = entries, vote
    return best_entries if best_vote > empty_vote else [], min(best_vote / total_weight, 1.0)


class _Speller:
    """Takes the case and the punctuation of a word from the voters that write them."""

    def __init__(self, ballots: Sequence[Ballot]) -> None:
        texts = ["".join(ballot.tokens) for ballot in ballots]
        self._weights = [
            ballot.weight * (1.0 if _is_formatted(text) else TIE_BREAKING_STEP)
            for ballot, text in zip(ballots, texts, strict=True)
        ]
        has_lowercase = not all(text.isupper() for text in texts if text)
        self._token_lists = [
            [token.lower() for token in ballot.tokens] if has_lowercase and _is_caseless(text) else ballot.tokens
            for ballot, text in zip(ballots, texts, strict=True)
        ]

    def select_token(self, entries: list[tuple[int, int]]) -> str:
        votes: dict[str, float] = {}
        for ballot_index, token_index in entries:
            token = self._token_lists[ballot_index][token_index]
            votes[token] = votes.get(token, 0.0) + self._weights[ballot_index]
        return token if len(votes) == 1 else max(votes, key=votes.__getitem__)


def _has_marks(text: str) -> bool:
    return any(mark in text for mark in (", ", ". ", "?", "!", "，", "。", "？"))


def _is_caseless(text: str) -> bool:
    return text.isupper() and not _has_marks(text)


def _is_formatted(text: str) -> bool:
    return _has_marks(text) or text not in (text.lower(), text.upper())
