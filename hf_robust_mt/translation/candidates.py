"""Scored translations, and their combination across the sentences of a line."""

import heapq
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hf_robust_mt.modeling.beam_search import Hypothesis, SearchConfig
from hf_robust_mt.text.segmentation import join_sentences

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """A translation. For a line of several sentences, each number is the sum over its sentences.

    Attributes:
        score: log_probability / token_count ** length_penalty, by which candidates are ranked.
        token_count: generated tokens, end-of-sentence included.
        is_truncated: whether generation stopped at the length limit.
    """

    text: str
    score: float
    log_probability: float
    token_count: int
    is_truncated: bool

    @property
    def features(self) -> dict[str, float]:
        """The features of an n-best row."""
        return {"log_probability": self.log_probability, "token_count": self.token_count}


EMPTY_CANDIDATE = Candidate(text="", score=0.0, log_probability=0.0, token_count=0, is_truncated=False)


def create_copy(text: str) -> Candidate:
    """Return the candidate of text that no model has generated. Its `token_count` is 0."""
    return replace(EMPTY_CANDIDATE, text=" ".join(text.splitlines()).strip())


def create_candidate(text: str, hypothesis: Hypothesis, config: SearchConfig) -> Candidate:
    token_count = len(hypothesis.token_ids)
    return Candidate(
        text=text,
        score=hypothesis.score,
        log_probability=hypothesis.score * token_count**config.length_penalty,
        token_count=token_count,
        is_truncated=hypothesis.token_ids[-1] not in config.end_token_ids,
    )


def concatenate_candidates(candidates: Sequence[Candidate]) -> Candidate:
    return Candidate(
        text=join_sentences([candidate.text for candidate in candidates]),
        score=sum(candidate.score for candidate in candidates),
        log_probability=sum(candidate.log_probability for candidate in candidates),
        token_count=sum(candidate.token_count for candidate in candidates),
        is_truncated=any(candidate.is_truncated for candidate in candidates),
    )


def combine_candidate_lists(candidate_lists: Sequence[Sequence[Candidate]], count: int) -> list[Candidate]:
    """Return the `count` best concatenations of one candidate per list. Each list is sorted best first."""
    if len(candidate_lists) <= 1:
        return list(candidate_lists[0][:count]) if candidate_lists else [EMPTY_CANDIDATE]
    middle = len(candidate_lists) // 2
    prefixes = combine_candidate_lists(candidate_lists[:middle], count)
    suffixes = combine_candidate_lists(candidate_lists[middle:], count)
    # The pair of ranks (i, j) is outscored by i * j - 1 others, so only pairs with i * j <= count can be selected.
    pairs = [(prefix, suffix) for rank, prefix in enumerate(prefixes, 1) for suffix in suffixes[: count // rank]]
    best_pairs = heapq.nlargest(count, pairs, key=lambda pair: pair[0].score + pair[1].score)
    return remove_duplicates([concatenate_candidates(pair) for pair in best_pairs])


def remove_duplicates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Keep the first candidate of each text; different token sequences can spell the same text."""
    candidates_by_text: dict[str, Candidate] = {}
    for candidate in candidates:
        candidates_by_text.setdefault(candidate.text, candidate)
    return list(candidates_by_text.values())


def warn_about_truncation(candidate_lists: Sequence[Sequence[Candidate]], *, first_line_number: int) -> None:
    for line_number, candidates in enumerate(candidate_lists, first_line_number):
        if candidates[0].is_truncated:
            logger.warning("warning: line %d: the translation was cut at the length limit", line_number)
