"""Incremental alignment of several hypotheses into a confusion network (Fiscus 1997; Rosti et al. 2008).

Each hypothesis is first matched with the most frequent word of each slot by a bit-parallel edit distance. Only the gaps
between those matches are aligned cell by cell, against all words of a slot, so the time in Python is nearly linear.
"""

from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Indel, Levenshtein

MAX_GAP_CELL_COUNT = 2500
# A slot that some hypothesis already skips is cheaper to skip.
INSERTION_COST, SKIP_COST, REPEATED_SKIP_COST = 1.0, 1.0, 0.5
# A substitution costs the first value, and up to the second more for another spelling.
SUBSTITUTION_COST, SPELLING_COST = 0.6, 0.8
COST_PER_SECOND = 0.7
# Equal words that lie further apart do not match. If most of many do, the hypothesis has another clock.
MAX_MATCH_SECONDS, MIN_CLOCK_MATCH_COUNT = 3.0, 10

type Times = Sequence[float] | None


class Slot:
    """`entries` maps each word to the (hypothesis index, word index) pairs that have it here."""

    __slots__ = ("entries", "entry_count", "time", "word")

    def __init__(self, word: str, time: float | None) -> None:
        self.entries: dict[str, list[tuple[int, int]]] = {word: []}
        self.entry_count, self.time, self.word = 0, time, word


def build_confusion_network(hypotheses: Sequence[Sequence[str]], times: Sequence[Times] | None = None) -> list[Slot]:
    """Return slots that hold every word of every hypothesis, in order. `times` holds the seconds of each word."""
    slots: list[Slot] = []
    for hypothesis_index, words in enumerate(hypotheses):
        word_times = times[hypothesis_index] if times else None
        slots = _HypothesisAligner(slots, words, word_times, hypothesis_index).extend_network()
    return slots


class _HypothesisAligner:
    def __init__(self, slots: list[Slot], words: Sequence[str], times: Times, hypothesis_index: int) -> None:
        self.slots, self.words, self.times, self.hypothesis_index = slots, words, times, hypothesis_index

    def extend_network(self) -> list[Slot]:
        slots, words, hypothesis_index = self.slots, self.words, self.hypothesis_index
        new_slots, slot_start, word_start = [], 0, 0
        for slot_index, word_index, length in self._find_matches():
            if slot_start < slot_index or word_start < word_index:
                new_slots += self._merge_gap(slots[slot_start:slot_index], range(word_start, word_index))
            slot_start, word_start = slot_index + length, word_index + length
            for index, slot in enumerate(matched_slots := slots[slot_index:slot_start], word_index):
                slot.entries.setdefault(words[index], []).append((hypothesis_index, index))
                slot.entry_count += 1
            new_slots += matched_slots
        return new_slots

    def _find_matches(self) -> list[tuple[int, int, int]]:
        """Return (slot index, word index, length) runs. The last one is empty and lies at the end."""
        blocks = Levenshtein.editops([slot.word for slot in self.slots], self.words).as_matching_blocks()
        *matches, end = ((block.a, block.b, block.size) for block in blocks)
        if self.times:
            close_matches = [
                (slot_index, word_index, length)
                for slot_index, word_index, length in matches
                if self._measure_distance(self.slots[slot_index], word_index) <= MAX_MATCH_SECONDS
            ]
            close_count, match_count = (sum(match[2] for match in group) for group in (close_matches, matches))
            if match_count >= MIN_CLOCK_MATCH_COUNT and 2 * close_count < match_count:
                self.times = None
            else:
                matches = close_matches
        return [*matches, end]

    def _measure_distance(self, slot: Slot, word_index: int) -> float:
        return 0.0 if slot.time is None or not self.times else abs(slot.time - self.times[word_index])

    def _merge_gap(self, slots: list[Slot], word_indices: range) -> list[Slot]:
        if not word_indices:
            return slots
        if not slots:
            return [self._add_word(None, word_index) for word_index in word_indices]
        if len(slots) * len(word_indices) > MAX_GAP_CELL_COUNT:
            slot_middle, word_middle = len(slots) // 2, len(word_indices) // 2
            first_half = self._merge_gap(slots[:slot_middle], word_indices[:word_middle])
            return first_half + self._merge_gap(slots[slot_middle:], word_indices[word_middle:])
        if len(slots) == len(word_indices) == 1 and not self.times:
            return [self._add_word(slots[0], word_indices[0])]
        return list(self._iterate_aligned_slots(slots, word_indices))[::-1]

    def _iterate_aligned_slots(self, slots: list[Slot], word_indices: range) -> Iterator[Slot]:
        """Yield the slots of the cheapest alignment, from the last to the first."""
        skip_costs = [SKIP_COST if slot.entry_count == self.hypothesis_index else REPEATED_SKIP_COST for slot in slots]
        costs = [[INSERTION_COST * count for count in range(len(word_indices) + 1)]]
        for slot, skip_cost in zip(slots, skip_costs, strict=True):
            previous_row, row = costs[-1], [cost := costs[-1][0] + skip_cost]
            for column, pair_cost in enumerate(self._compute_pair_costs(slot, word_indices)):
                cost = min(
                    previous_row[column] + pair_cost, previous_row[column + 1] + skip_cost, cost + INSERTION_COST
                )
                row.append(cost)
            costs.append(row)
        slot_count, word_count = len(slots), len(word_indices)
        while slot_count or word_count:
            cost = costs[slot_count][word_count]
            can_skip = slot_count and cost == costs[slot_count - 1][word_count] + skip_costs[slot_count - 1]
            can_insert = not slot_count or (word_count and cost == costs[slot_count][word_count - 1] + INSERTION_COST)
            if can_skip and not (can_insert and self._is_later(word_indices[word_count - 1], slots[slot_count - 1])):
                slot_count -= 1
                yield slots[slot_count]
            else:
                word_count, slot_count = word_count - 1, slot_count - (not can_insert)
                yield self._add_word(None if can_insert else slots[slot_count], word_indices[word_count])

    def _is_later(self, word_index: int, slot: Slot) -> bool:
        return slot.time is not None and self.times is not None and self.times[word_index] > slot.time

    def _compute_pair_costs(self, slot: Slot, word_indices: range) -> list[float]:
        costs = [
            0.0
            if word in slot.entries
            else SUBSTITUTION_COST + SPELLING_COST * Indel.normalized_distance(word, slot.word)
            for word in self.words[word_indices.start : word_indices.stop]
        ]
        if not self.times:
            return costs
        distances = (self._measure_distance(slot, word_index) for word_index in word_indices)
        return [cost + COST_PER_SECOND * distance for cost, distance in zip(costs, distances, strict=True)]

    def _add_word(self, slot: Slot | None, word_index: int) -> Slot:
        word = self.words[word_index]
        slot = slot or Slot(word, self.times[word_index] if self.times else None)
        entries = slot.entries.setdefault(word, [])
        entries.append((self.hypothesis_index, word_index))
        slot.entry_count += 1
        if len(entries) > len(slot.entries[slot.word]):
            slot.word = word
        return slot
