"""The weighted hypotheses that vote in ROVER."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hf_robust_mt.alignment.edits import check_word_count
from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.degenerate_outputs import is_looping_output
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.search_options import check_model_count
from hf_robust_mt.text.tokens import split_tokens

# One system's output for one segment.
type Transcript = str | Sequence[NBestRow] | Sequence[TimedWord]

# The weights of a hypothesis that alone loops, and of one with no word where most others have some.
LOOP_FACTOR, EMPTY_FACTOR = 0.25, 0.5
MIN_LOOP_LENGTH_RATIO = 1.3


@dataclass(frozen=True, slots=True)
class Ballot:
    """One hypothesis. `timed_words` is parallel to `tokens`."""

    tokens: Sequence[str]
    weight: float
    timed_words: Sequence[TimedWord] | None = None


def check_weights(weights: Sequence[float], system_count: int) -> None:
    check_model_count(system_count, noun="systems")
    if len(weights) != system_count:
        raise InputError(f"expected one weight for each of the {system_count} systems, received {len(weights)}")
    if not (all(0 <= weight < math.inf for weight in weights) and any(weights)):
        raise InputError(f"weights must be non-negative and not all 0, received {list(weights)}")


def create_ballots(transcripts: Sequence[Transcript], weights: Sequence[float] | None) -> list[Ballot]:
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
    texts = ["".join(ballot.tokens) for ballot in ballots]
    min_loop_length = MIN_LOOP_LENGTH_RATIO * min(len(text) for text in texts if text)
    for index, text in enumerate(texts):
        if not text:
            ballots[index] = replace(ballots[index], weight=EMPTY_FACTOR * ballots[index].weight)
        elif len(text) > min_loop_length and is_looping_output(text, texts[:index] + texts[index + 1 :]):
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
