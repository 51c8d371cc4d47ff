"""ROVER (Fiscus 1997): voting on each slot of the confusion network of several transcripts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hf_robust_mt.alignment.confusion_network import Slot, build_confusion_network
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.speech.ballots import Ballot, Transcript, create_ballots
from hf_robust_mt.speech.spelling import Speller
from hf_robust_mt.text.tokens import normalize_token

# A word with the confidence c has the vote 1 + CONFIDENCE_SLOPE * (c - NEUTRAL_CONFIDENCE), and any other has 1.
CONFIDENCE_SLOPE, NEUTRAL_CONFIDENCE = 0.55, 0.8
TIE_BREAKING_STEP = 1e-6


class Winner(NamedTuple):
    """`entries` holds the (ballot index, token index) pairs that voted for the token, and `share` their part."""

    token: str
    entries: list[tuple[int, int]]
    share: float


def combine_transcripts(transcripts: Sequence[Transcript], weights: Sequence[float] | None = None) -> str:
    """Return the voted text of one segment. The systems are given best first, which decides a tie."""
    ballots = create_ballots(transcripts, weights)
    return "".join([winner.token for winner in _count_votes(ballots)]).rstrip()


def combine_timed_words(
    transcripts: Sequence[Sequence[TimedWord]], weights: Sequence[float] | None = None
) -> list[TimedWord]:
    """Return the voted words with their voters' mean times, and their share of the vote as the confidence."""
    ballots = create_ballots(transcripts, weights)
    timed_word_lists = [ballot.timed_words or () for ballot in ballots]
    words: list[TimedWord] = []
    previous_voters: list[TimedWord] = []
    for token, entries, share in _count_votes(ballots):
        voters = [timed_word_lists[ballot][index] for ballot, index in entries]
        _, starts, ends, _ = zip(*voters, strict=True)
        start, end = max(words[-1].start if words else -math.inf, sum(starts) / len(starts)), sum(ends) / len(ends)
        if not token.isascii() and any(voter is voters[0] for voter in previous_voters):  # A character of that word.
            words[-1] = words[-1]._replace(text=words[-1].text + token.strip(), end=max(words[-1].end, end))
        else:
            words.append(TimedWord(token.strip(), start, max(start, end), share))
        previous_voters = voters
    return words


def _count_votes(ballots: Sequence[Ballot]) -> list[Winner]:
    times = [[word.start for word in ballot.timed_words or ()] or None for ballot in ballots]
    slots = build_confusion_network([list(map(normalize_token, ballot.tokens)) for ballot in ballots], times)
    weights = [ballot.weight * (1 + TIE_BREAKING_STEP / rank) for rank, ballot in enumerate(ballots, 1)]
    speller, winners, total_weight = Speller(ballots), [], sum(weights)
    for slot in slots:
        if len(slot.entries) == 1 and slot.entry_count == len(ballots):
            entries, share = slot.entries[slot.word], 1.0
        else:
            entries, share = _select_entries(slot, ballots, weights, total_weight)
        if entries:
            speller.add_word(slot, entries)
            winners.append((entries, share))
    return [Winner(token, *winner) for token, winner in zip(speller.tokens, winners, strict=True)]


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
