"""Splitting of the words that hypotheses join in different ways, as in `ice cream`, `icecream` and `ice-cream`.

Where two hypotheses have the same letters between two common word boundaries, each gets the other's boundaries. The
parts then align one to one, so that no vote can drop or repeat one.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise

import regex
from rapidfuzz.distance import Levenshtein

from hf_robust_mt.text.tokens import normalize_token

# Each hypothesis is compared with the heaviest others, in about this many pairs: with all, up to 8 hypotheses.
PAIR_COUNT, MIN_PIVOT_COUNT = 64, 2
# The most words that one side of a compound has, and its greatest distance from the word alignment.
MAX_SPAN_WORD_COUNT = 16
_GRAPHEME = regex.compile(r"\X")
_NON_LETTER = regex.compile(r"[[\s\p{P}]--[%‰&@#]]", regex.VERSION1)

type Keys = tuple[str, ...]
type Partners = dict[str, set[str]]
type PartsByIndex = dict[int, list[str]]


@lru_cache(maxsize=2**17)
def extract_letters(token: str) -> str:
    """Return `normalize_token(token)` without any punctuation or whitespace. It can be empty."""
    return word if (word := normalize_token(token)).isalnum() else _NON_LETTER.sub("", word)


def split_compounds(token_lists: Sequence[Sequence[str]], weights: Sequence[float]) -> list[PartsByIndex]:
    """Return, for each hypothesis, the parts of the tokens to split. The concatenation of the parts is the token."""
    key_lists = [tuple(filter(None, map(extract_letters, tokens))) for tokens in token_lists]
    ranking = sorted(range(len(key_lists)), key=weights.__getitem__, reverse=True)
    distinct_lists = list(dict.fromkeys(map(key_lists.__getitem__, ranking)))
    if len(distinct_lists) < 2 or not (partners := _find_partners(distinct_lists)):
        return [{} for _ in token_lists]
    boundaries = _collect_boundaries(distinct_lists, partners)
    return [
        _split_tokens(tokens, boundaries["".join(keys)].difference(accumulate(map(len, keys), initial=0)))
        for tokens, keys in zip(token_lists, key_lists, strict=True)
    ]


def _find_partners(key_lists: Sequence[Keys]) -> Partners:
    """Map a word to each longer one that the word and its successor can spell, and that one to the word."""
    successors = defaultdict(list)
    for word, successor in set(chain.from_iterable(map(pairwise, key_lists))):
        successors[word + successor[0], len(word)].append(word + successor)
    partners: Partners = defaultdict(set)
    prefixes: list[str] = []
    for word in sorted(set(chain.from_iterable(key_lists))):
        while prefixes and not word.startswith(prefixes[-1]):
            prefixes.pop()
        for prefix in prefixes:
            if any(_is_compatible(word, text) for text in successors.get((word[: len(prefix) + 1], len(prefix)), ())):
                partners[prefix].add(word)
                partners[word].add(prefix)
        prefixes.append(word)
    return partners


def _is_compatible(first: str, second: str) -> bool:
    return first.startswith(second) or second.startswith(first)


def _collect_boundaries(key_lists: Sequence[Keys], partners: Partners) -> dict[str, set[int]]:
    """Map the letters of each hypothesis to the offsets of its word boundaries, with those of the others."""
    texts = list(map("".join, key_lists))
    offsets = [list(accumulate(map(len, keys), initial=0)) for keys in key_lists]
    boundaries: defaultdict[str, set[int]] = defaultdict(set)
    for second, text in enumerate(texts):
        boundaries[text].update(offsets[second])
        for first in range(min(second, max(PAIR_COUNT // len(texts), MIN_PIVOT_COUNT))):
            if texts[first] == text:
                continue
            for first_span, second_span in _iterate_equal_spans(key_lists[first], key_lists[second], partners):
                shift = offsets[second][second_span.start] - offsets[first][first_span.start]
                boundaries[text].update(offset + shift for offset in offsets[first][first_span])
                boundaries[texts[first]].update(offset - shift for offset in offsets[second][second_span])
    return boundaries


def _iterate_equal_spans(first: Keys, second: Keys, partners: Partners) -> Iterator[tuple[slice, slice]]:
    """Search each gap of the word alignment, and the matching word on either side of it."""
    first_start = second_start = 0
    for block in Levenshtein.editops(first, second, score_hint=0).as_matching_blocks():
        for first_index in range(max(first_start - 1, 0), min(block.a + 1, len(first))):
            if (candidates := partners.get(first[first_index])) is None:
                continue
            center = second_start + first_index - first_start
            start = max(second_start - 1, center - MAX_SPAN_WORD_COUNT, 0)
            for second_index in range(start, min(block.b + 1, center + MAX_SPAN_WORD_COUNT, len(second))):
                if second[second_index] in candidates:
                    yield from _match_spans(first, first_index, second, second_index)
        first_start, second_start = block.a + block.size, block.b + block.size


def _match_spans(first: Keys, first_start: int, second: Keys, second_start: int) -> Iterator[tuple[slice, slice]]:
    """Yield the shortest spans from these indices that have equal letters, if there are any."""
    first_texts, second_texts = (
        list(accumulate(keys[start : start + MAX_SPAN_WORD_COUNT]))
        for keys, start in ((first, first_start), (second, second_start))
    )
    for count, text in enumerate(first_texts, start=1):
        if text in second_texts:
            yield (
                slice(first_start, first_start + count),
                slice(second_start, second_start + second_texts.index(text) + 1),
            )
            return


def _split_tokens(tokens: Sequence[str], cuts: set[int]) -> PartsByIndex:
    """`cuts` holds offsets in the letters of all tokens."""
    starts = list(accumulate(map(len, map(extract_letters, tokens)), initial=0)) if cuts else []
    cuts_by_index = defaultdict(list)
    for cut in sorted(cuts):
        index = bisect_right(starts, cut) - 1
        cuts_by_index[index].append(cut - starts[index])
    return {index: _cut_token(tokens[index], letter_counts) for index, letter_counts in cuts_by_index.items()}


def _cut_token(token: str, letter_counts: Sequence[int]) -> list[str]:
    """Cut after each of these numbers of letters. Punctuation stays with the preceding part."""
    graphemes = _GRAPHEME.findall(token)
    totals = list(accumulate(len(extract_letters(grapheme)) for grapheme in graphemes))
    cuts = dict.fromkeys([0, *(bisect_right(totals, count) for count in letter_counts), len(graphemes)])
    return ["".join(graphemes[start:stop]) for start, stop in pairwise(cuts)]
