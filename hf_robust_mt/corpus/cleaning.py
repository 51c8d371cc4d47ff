"""The rules that remove faulty pairs from a parallel corpus. Only a hash of each kept pair stays in memory."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median

from hf_robust_mt.corpus.scripts import ScriptRule
from hf_robust_mt.evaluation.degenerate_outputs import is_looping_output

RULE_NAMES = (
    *("empty", "too_long", "invalid_characters", "excluded", "untranslated"),
    *("wrong_script", "length_ratio", "repetition", "duplicate"),
)
CALIBRATION_PAIR_COUNT = 10_000
# Added to both lengths, so that the ratio does not remove "Yes." beside "Sí, claro."
LENGTH_SMOOTHING = 5
MIN_UNTRANSLATED_WORD_COUNT = 2  # One word, such as a name, can equal its translation.
MIN_LOOP_LENGTH, MAX_LOOP_DISTINCT_FRACTION = 4, 0.5

_CONTROL_CHARACTER = re.compile("[\0-\x08\x0e-\x1b\x7f\xad\u200b\ufeff]")
_LINE_SEPARATOR = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# U+FFFD, and UTF-8 that was decoded as Latin-1 or Windows-1252.
_INVALID_TEXT = re.compile("[\ufffd\x80-\x9f]|Ã[\xa1-\xba]|â€")
_NON_WORD = re.compile(r"[\s!-/:-@\[-`{-~¡¿«»\u2010-\u205e\u3001-\u303f]+")

type Pair = tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class CleaningConfig:
    """`max_length` counts characters. `max_length_ratio` is relative to the median ratio of the corpus."""

    max_length: int = 2000
    max_length_ratio: float = 3.0
    disabled_rules: Sequence[str] = ()


class CorpusCleaner:
    """`removed_counts` holds, for each rule, the pairs for which it was the first to apply."""

    def __init__(self, config: CleaningConfig | None = None, excluded_lines: Iterable[str] = ()) -> None:
        self.config = config or CleaningConfig()
        self.removed_counts, self.kept_count = dict.fromkeys(RULE_NAMES, 0), 0
        self._excluded_keys = set(map(create_match_key, excluded_lines)) - {""}
        self._kept_hashes: set[int] = set()

    def clean_pairs(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Yield the kept pairs, without control characters. The first pairs set each side's script and the ratio."""
        pairs = ((_normalize_text(source), _normalize_text(target)) for source, target in pairs)
        sample = list(islice(pairs, CALIBRATION_PAIR_COUNT))
        rules = [item for item in self._create_rules(sample).items() if item[0] not in self.config.disabled_rules]
        for source, target in chain(sample, pairs):
            for name, applies in rules:
                if applies(source, target):
                    self.removed_counts[name] += 1
                    break
            else:
                self.kept_count += 1
                yield source, target

    def _create_rules(self, sample: Sequence[Pair]) -> dict[str, Callable[[str, str], object]]:
        source_rule, target_rule = (ScriptRule([pair[side] for pair in sample]) for side in range(2))
        typical_ratio = median([len(target) / len(source) for source, target in sample if source and target] or [1])
        max_length, max_ratio, excluded_keys = self.config.max_length, self.config.max_length_ratio, self._excluded_keys

        def has_unusual_ratio(source: str, target: str) -> bool:
            ratio = (len(target) / typical_ratio + LENGTH_SMOOTHING) / (len(source) + LENGTH_SMOOTHING)
            return not 1 / max_ratio <= ratio <= max_ratio

        return {
            "empty": lambda source, target: not (source.strip() and target.strip()),
            "too_long": lambda source, target: len(source) > max_length or len(target) > max_length,
            "invalid_characters": lambda source, target: _INVALID_TEXT.search(source) or _INVALID_TEXT.search(target),
            "excluded": lambda *pair: excluded_keys and not excluded_keys.isdisjoint(map(create_match_key, pair)),
            "untranslated": _is_untranslated,
            "wrong_script": lambda source, target: source_rule.is_violated(source) or target_rule.is_violated(target),
            "length_ratio": has_unusual_ratio,
            "repetition": lambda source, target: _is_looping(source, target) or _is_looping(target, source),
            "duplicate": self._register_pair,
        }

    def _register_pair(self, source: str, target: str) -> bool:
        """Return whether the pair was kept before."""
        count = len(self._kept_hashes)
        self._kept_hashes.add(hash((source.strip(), target.strip())))
        return len(self._kept_hashes) == count


def _normalize_text(text: str) -> str:
    return text if text.isprintable() else _LINE_SEPARATOR.sub(" ", _CONTROL_CHARACTER.sub("", text))


def create_match_key(text: str) -> str:
    """Ignore case, punctuation and spacing, in which copies of a test sentence differ."""
    return _NON_WORD.sub("", unicodedata.normalize("NFKC", text).lower())


def _is_untranslated(source: str, target: str) -> bool:
    return source.lower() == target.lower() and len(source.split()) >= MIN_UNTRANSLATED_WORD_COUNT


def _is_looping(text: str, other_text: str) -> bool:
    words = text.split()
    is_repetitive = len(words) >= MIN_LOOP_LENGTH and len(set(words)) <= MAX_LOOP_DISTINCT_FRACTION * len(words)
    return is_repetitive and is_looping_output(text, [other_text])
