"""Selection of the alternatives of a NIST alternation that agree best with another transcript, as sclite does."""

import itertools
from collections.abc import Sequence
from functools import partial

from rapidfuzz.distance import Levenshtein

from hf_robust_mt.io.ctm import Alternation, TimedWord, WordOrAlternation, list_alternatives
from hf_robust_mt.text.tokens import normalize_token

CONTEXT_WORD_COUNT = 50


def select_alternatives(items: Sequence[WordOrAlternation], other_texts: Sequence[str]) -> list[TimedWord]:
    """Return the words with the fewest edits to the most similar of `other_texts`, and then the most words.

    Each pair of consecutive alternations is decided together, within the words around it.
    """
    options = list(map(list_alternatives, items))
    selection = [alternatives[0] for alternatives in options]
    indices = [index for index, item in enumerate(items) if isinstance(item, Alternation)]
    word_lists = (list(map(normalize_token, text.split())) for text in other_texts)
    other_words = min(word_lists, key=partial(Levenshtein.normalized_distance, _list_words(selection)))
    positions = _locate_items(selection, other_words)
    for group in itertools.pairwise([*indices[:1], *indices]):
        start, stop = max(group[0] - CONTEXT_WORD_COUNT, 0), min(group[-1] + CONTEXT_WORD_COUNT, len(items))
        target = other_words[positions[start] if start else 0 : positions[stop]]
        candidates = []
        for choices in itertools.product(*(options[index] for index in group)):
            replacements = dict(zip(group, choices, strict=True))
            window = [replacements.get(index, selection[index]) for index in range(start, stop)]
            words = _list_words(window)
            candidates.append(((Levenshtein.distance(words, target), -len(words)), window))
        selection[start:stop] = min(candidates, key=lambda candidate: candidate[0])[1]
    return list(itertools.chain.from_iterable(selection))


def _list_words(selection: Sequence[Sequence[TimedWord]]) -> list[str]:
    return [normalize_token(word.text) for words in selection for word in words]


def _locate_items(selection: Sequence[Sequence[TimedWord]], other_words: Sequence[str]) -> list[int]:
    """Return the index in `other_words` that is aligned with the start of each item, and then their length."""
    positions = []
    for item in Levenshtein.opcodes(_list_words(selection), other_words):
        positions += [min(item.dest_start + offset, item.dest_end) for offset in range(item.src_end - item.src_start)]
    positions.append(len(other_words))
    return [positions[offset] for offset in itertools.accumulate(map(len, selection), initial=0)]
