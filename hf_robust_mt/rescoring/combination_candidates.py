"""The candidates of one segment in a combination: the systems' outputs and the best paths of their confusion network.

The features of a candidate are its agreement with each system, so that a weighted sum is minimum Bayes risk selection.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics.bleu import MAX_NGRAM_ORDER

from hf_robust_mt.alignment.compounds import extract_letters, split_compounds
from hf_robust_mt.evaluation.consensus import compute_token_agreements
from hf_robust_mt.rescoring.network_decoding import decode_network, list_units
from hf_robust_mt.rescoring.optimizer import Matrix
from hf_robust_mt.text.normalization import canonicalize_text
from hf_robust_mt.text.tokens import normalize_token, split_tokens
from hf_robust_mt.text.words import split_spelled_words

MAX_NETWORK_WORD_COUNT = 1000  # A longer segment is only selected.
MAX_MARKS_PER_WORD = 4
# Where systems join words differently, the exact tokens decide only among candidates that agree in their parts.
FORM_WEIGHT = 0.1


class Candidates(NamedTuple):
    """The outputs come first. `features` is (candidate_count, system_count + 2): see `create_candidates`."""

    texts: list[str]
    features: Matrix


def create_candidates(texts: Sequence[str], system_weights: Matrix, *, uses_network: bool) -> Candidates:
    """The features are the agreement with each system, the length, and 1 for a path that no system wrote."""
    system_count, token_lists = len(texts), list(map(split_spelled_words, texts))
    texts, has_compounds = list(texts), False
    if len(set(texts)) > 1 and all(map(_fits_network, texts, token_lists)):
        compounds = split_compounds(token_lists, system_weights.tolist())
        has_compounds = any(compounds) or _has_punctuation_variants(token_lists)
        if uses_network:
            centralities = compute_token_agreements(_canonicalize_tokens(token_lists), system_weights)
            ranking = np.argsort(-centralities)
            # An n-gram raises an F1 score if its probability exceeds half of that score.
            paths = decode_network(
                [texts[index] for index in ranking],
                [token_lists[index] for index in ranking],
                [compounds[index] for index in ranking],
                system_weights[ranking].tolist(),
                word_cost=MAX_NGRAM_ORDER * centralities.max() / 2,
            )
            known_texts = set(map(canonicalize_text, texts))
            texts += [path for path in dict.fromkeys(paths) if canonicalize_text(path) not in known_texts]
            token_lists += map(split_spelled_words, texts[system_count:])
    agreements = _compute_system_agreements(token_lists, system_count, has_compounds=has_compounds)
    lengths, is_path = np.array(list(map(len, token_lists))), np.arange(len(texts)) >= system_count
    # Corpus BLEU weighs a segment by its length.
    features = np.column_stack([agreements * lengths[:system_count].mean(), lengths, is_path])
    return Candidates(texts, features)


def _fits_network(text: str, tokens: Sequence[str]) -> bool:
    """`tokens` includes the marks, which are no words."""
    if len(tokens) > (1 + MAX_MARKS_PER_WORD) * MAX_NETWORK_WORD_COUNT:
        return False
    return len(tokens) <= MAX_NETWORK_WORD_COUNT or len(split_tokens(text)) <= MAX_NETWORK_WORD_COUNT


def _has_punctuation_variants(token_lists: Sequence[Sequence[str]]) -> bool:
    """Return whether two words differ only in their inner punctuation, as `ice-cream` and `icecream` do."""
    words = {normalize_token(token) for token in set(chain.from_iterable(token_lists)) if extract_letters(token)}
    return len(set(map(extract_letters, words))) < len(words)


def _canonicalize_tokens(token_lists: Sequence[Sequence[str]]) -> list[list[str]]:
    return [canonicalize_text(" ".join(tokens)).split() for tokens in token_lists]


def _compute_system_agreements(
    token_lists: Sequence[Sequence[str]], system_count: int, *, has_compounds: bool
) -> Matrix:
    """Return (candidate_count, system_count). Forms of a compound agree in its parts, and so outvote its omission."""
    probabilities = np.eye(len(token_lists), system_count)
    agreements = compute_token_agreements(_canonicalize_tokens(token_lists), probabilities)
    if not has_compounds:
        return agreements
    compounds = split_compounds(token_lists, probabilities.sum(axis=1).tolist())
    part_lists = [[word for word, _ in units] for units in map(list_units, token_lists, compounds)]
    return FORM_WEIGHT * agreements + (1 - FORM_WEIGHT) * compute_token_agreements(part_lists, probabilities)
