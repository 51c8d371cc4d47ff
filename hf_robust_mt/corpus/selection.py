"""Selection by bilingual cross-entropy difference (Moore and Lewis 2010; Axelrod et al. 2011).

The corpus is spooled to a temporary file, so only its scores, a sample of it and the selected pairs are in memory.
"""

import json
import random
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from typing import IO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_models.kneser_ney import estimate_tables
from hf_robust_mt.language_models.ngram import score_ngrams
from hf_robust_mt.language_models.words import (
    SPECIAL_WORDS,
    START_ID,
    create_vocabulary,
    encode_sentences,
    index_words,
    restrict_vocabulary,
    sum_by_sentence,
)
from hf_robust_mt.text.normalization import canonicalize_text
from hf_robust_mt.text.words import split_spelled_words

ORDER = 2
SAMPLE_SIZE_FACTOR = 4  # Of a general sample, relative to the in-domain text.
BLOCK_PAIR_COUNT = 50_000  # Even, so that an index in a block has the parity of the row index.

type Row = tuple[str, ...]


class DomainScorer:
    """Scores one side. Each general model is trained on the sample of one parity, and scores rows of the other."""

    def __init__(self, domain_lines: Sequence[str], samples: Sequence[Sequence[str]]) -> None:
        words, domain_ids = create_vocabulary(_split_lines(domain_lines))
        if np.bincount(domain_ids)[len(SPECIAL_WORDS) :].max() > 1:  # Otherwise no word would remain.
            words, domain_ids = restrict_vocabulary(words, domain_ids, len(words))
        self._word_ids = index_words(words)
        sample_ids = [encode_sentences(_split_lines(sample or [""]), self._word_ids) for sample in samples]
        self._tables = [estimate_tables(token_ids, len(words), ORDER) for token_ids in [domain_ids, *sample_ids]]

    def score_lines(self, lines: Sequence[str]) -> NDArray[np.float64]:
        """Return the cross-entropy in the domain less that in general, per word. `lines` starts at an even row."""
        token_ids = encode_sentences(_split_lines(lines), self._word_ids)
        domain, even, odd = (sum_by_sentence(score_ngrams(tables, token_ids), token_ids) for tables in self._tables)
        lengths = np.diff(np.flatnonzero(token_ids == START_ID), append=len(token_ids)) - 1
        return np.where(lengths > 1, (np.where(np.arange(len(lines)) % 2, even, odd) - domain) / lengths, np.inf)


def _split_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    return (split_spelled_words(canonicalize_text(line).lower()) for line in lines)


def select_rows(
    rows: Iterable[Row], domain_sides: Sequence[Sequence[str] | None], count: int, *, seed: int = 42
) -> list[Row]:
    """Return the `count` rows that are closest to the domain, best first.

    Args:
        domain_sides: in-domain lines for each side of a row, or None for a side that is not scored.
    """
    sides = {side: lines for side, lines in enumerate(domain_sides) if lines is not None}
    if not all(any(map(str.strip, lines)) for lines in sides.values()):
        raise InputError("the in-domain text has no words.")
    with tempfile.TemporaryFile() as spool:
        samples = _spool_rows(rows, spool, SAMPLE_SIZE_FACTOR * max(map(len, sides.values())), random.Random(seed))
        scorers = {
            side: DomainScorer(lines, [[row[side] for row in sample] for sample in samples])
            for side, lines in sides.items()
        }
        score_blocks: list[ArrayLike] = [np.empty(0)]
        score_blocks.extend(
            sum(scorer.score_lines([row[side] for row in block]) for side, scorer in scorers.items())
            for block in _iterate_blocks(spool)
        )
        ranking = np.argsort(np.concatenate(score_blocks), kind="stable")[:count].tolist()
        selected_rows: dict[int, Row] = dict.fromkeys(ranking, ())
        for index, row in enumerate(chain.from_iterable(_iterate_blocks(spool))):
            if index in selected_rows:
                selected_rows[index] = row
    return list(selected_rows.values())


def _spool_rows(rows: Iterable[Row], spool: IO[bytes], sample_size: int, rng: random.Random) -> list[list[Row]]:
    """Return reservoir samples of the even and of the odd rows."""
    samples: list[list[Row]] = [[], []]
    for index, row in enumerate(rows):
        spool.write(json.dumps(row).encode() + b"\n")
        if len(sample := samples[index % 2]) < sample_size:
            sample.append(row)
        elif (position := int(rng.random() * (index // 2 + 1))) < sample_size:
            sample[position] = row
    return samples


def _iterate_blocks(spool: IO[bytes]) -> Iterator[Sequence[Row]]:
    spool.seek(0)
    for lines in batched(spool, BLOCK_PAIR_COUNT):
        yield list(map(tuple, json.loads(b"[%s]" % b",".join(lines))))
