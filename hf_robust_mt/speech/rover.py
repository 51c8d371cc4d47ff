"""ROVER (Fiscus 1997): voting on each slot of the confusion network of several transcripts.

A slot holds a word, or a part of a compound. A second vote decides how the parts that win are joined.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from hf_robust_mt.alignment.compounds import extract_letters
from hf_robust_mt.alignment.confusion_network import Slot, build_confusion_network
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.speech.ballots import JOINERS, Ballot, Entry, Transcript, create_ballots
from hf_robust_mt.speech.spelling import Speller
from hf_robust_mt.text.tokens import needs_space, normalize_token, terminate_text


class Winner(NamedTuple):
    """`entries` voted for `word` in `slot`, and have `share` of its vote. A fragment is whole in no transcript."""

    slot: Slot
    word: str
    entries: list[Entry]
    share: float
    is_continuation: bool = False
    is_fragment: bool = False


def combine_transcripts(
    transcripts: Sequence[Transcript], weights: Sequence[float] | None = None, *, names: Sequence[str] | None = None
) -> str:
    """Return the voted text of one segment. The systems are given best first, which decides a tie.

    Args:
        names: The location of each transcript, for error messages.
    """
    tokens: list[str] = []
    for token, winner in _count_votes(create_ballots(transcripts, weights, names)):
        if tokens and not winner.is_continuation and needs_space(tokens[-1], token):
            tokens.append(" ")
        tokens.append(token)
    return "".join(tokens).rstrip()


def combine_timed_words(
    transcripts: Sequence[Sequence[TimedWord]],
    weights: Sequence[float] | None = None,
    *,
    names: Sequence[str] | None = None,
) -> list[TimedWord]:
    """Return the voted words with their voters' mean times, and their share of the vote as the confidence."""
    ballots = create_ballots(transcripts, weights, names)
    timed_word_lists = [ballot.timed_words or () for ballot in ballots]
    words: list[TimedWord] = []
    for token, winner in _count_votes(ballots):
        _, starts, ends, _ = zip(*[timed_word_lists[ballot][index] for ballot, index in winner.entries], strict=True)
        start, end = max(words[-1].start if words else -math.inf, sum(starts) / len(starts)), sum(ends) / len(ends)
        if winner.is_continuation:
            words[-1] = words[-1]._replace(text=words[-1].text + token.strip(), end=max(words[-1].end, end))
        else:
            words.append(TimedWord(token.strip(), start, max(start, end), winner.share))
    return words


def _count_votes(ballots: Sequence[Ballot]) -> Iterator[tuple[str, Winner]]:
    """Yield each winner with its spelling."""
    times = [[word.start for word in ballot.timed_words or ()] or None for ballot in ballots]
    words = [[extract_letters(token) or normalize_token(token) for token in ballot.tokens] for ballot in ballots]
    winners = [_select_winner(slot, ballots) for slot in build_confusion_network(words, times)]
    if any(ballot.continuations for ballot in ballots):
        _complete_words(winners, ballots)
    winners = list(_select_forms([winner for winner in winners if winner.entries], ballots))
    speller = Speller(ballots)
    for winner in winners:
        speller.add_word(winner.slot, winner.entries, is_continuation=winner.is_continuation)
    for token, winner in zip(speller.tokens, winners, strict=True):
        yield terminate_text(token.rstrip(JOINERS)) if winner.is_fragment else token, winner


def _select_winner(slot: Slot, ballots: Sequence[Ballot]) -> Winner:
    """Return the word with the most votes. It has no entries if more of the weight has no word here."""
    if len(slot.entries) == 1 and slot.entry_count == len(ballots):
        return Winner(slot, slot.word, slot.entries[slot.word], 1.0)
    votes = {word: _sum_votes(entries, ballots) for word, entries in slot.entries.items()}
    voters = {ballot_index for entries in slot.entries.values() for ballot_index, _ in entries}
    empty_vote = sum([ballot.weight for index, ballot in enumerate(ballots) if index not in voters])
    word = max(votes, key=votes.__getitem__)
    entries = slot.entries[word] if votes[word] > empty_vote else []
    return Winner(slot, word, entries, votes[word] / (sum(votes.values()) + empty_vote))


def _sum_votes(entries: Sequence[Entry], ballots: Sequence[Ballot]) -> float:
    return sum([ballots[ballot_index].compute_vote(index) for ballot_index, index in entries])


def _complete_words(winners: list[Winner], ballots: Sequence[Ballot]) -> None:
    """Where a winner is only a part of a word for all its voters, give the other parts the slots that no word won."""
    vacancies = {
        entry: (position, word)
        for position, winner in enumerate(winners)
        if not winner.entries
        for word, entries in winner.slot.entries.items()
        for entry in entries
    }
    for winner in [winner for winner in winners if winner.entries]:
        if all(len(ballots[ballot].find_word_span(index)) > 1 for ballot, index in winner.entries):
            ballot_index, token_index = winner.entries[0]
            for index in ballots[ballot_index].find_word_span(token_index):
                if vacancy := vacancies.get((ballot_index, index)):
                    position, word = vacancy
                    winners[position] = Winner(winners[position].slot, word, [(ballot_index, index)], winner.share)


def _select_forms(winners: Sequence[Winner], ballots: Sequence[Ballot]) -> Iterator[Winner]:
    """Keep the voters of the most frequent form of each word, such as `its` or `it's`, and of each compound."""
    parts = {ballot.tokens[index - step] for ballot in ballots for index in ballot.continuations for step in (0, 1)}
    variable_words = {
        extract_letters(token) or normalize_token(token)
        for token in set(chain.from_iterable(ballot.tokens for ballot in ballots))
        if token in parts or extract_letters(token) != normalize_token(token)
    }
    stop = 0
    for start, winner in enumerate(winners):
        if start < stop:
            continue
        if winner.word not in variable_words:
            yield winner
            continue
        length, entries = _find_whole_words(winners, start, ballots)
        if not entries:
            yield winner._replace(is_fragment=True)
            continue
        forms = defaultdict(list)
        for ballot_index, index in entries:
            forms[ballots[ballot_index].describe_form(index, index + length)].append((ballot_index, index))
        (_, continuation_flags), entries = max(forms.items(), key=lambda item: _sum_votes(item[1], ballots))
        for step, flag in enumerate(continuation_flags):
            step_entries = [(ballot_index, index + step) for ballot_index, index in entries]
            yield winners[start + step]._replace(entries=step_entries, is_continuation=flag)
        stop = start + length


def _find_whole_words(winners: Sequence[Winner], start: int, ballots: Sequence[Ballot]) -> tuple[int, list[Entry]]:
    """Return how many winners from `start` form a compound, and the first entries of the ballots that have it whole."""
    entries = [
        (ballot, index) for ballot, index in winners[start].entries if index not in ballots[ballot].continuations
    ]
    result: tuple[int, list[Entry]] = 0, []
    for length in range(1, len(winners) - start + 1):
        voters = set(winners[start + length - 1].entries)
        entries = [(ballot, index) for ballot, index in entries if (ballot, index + length - 1) in voters]
        whole_entries = [
            (ballot, index) for ballot, index in entries if index + length not in ballots[ballot].continuations
        ]
        if whole_entries:
            result = length, whole_entries
        if whole_entries == entries:
            break
    return result
