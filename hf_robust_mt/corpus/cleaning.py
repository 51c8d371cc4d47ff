"""The rules that remove faulty pairs from a parallel corpus. Only a hash of each kept pair stays in memory."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median

import regex

from hf_robust_mt.corpus.scripts import ScriptRule
from hf_robust_mt.evaluation.degenerate_outputs import is_looping_output
from hf_robust_mt.text.scripts import SEGMENTED_RANGES

RULE_NAMES = (
    *("empty", "too_long", "invalid_characters", "excluded", "untranslated"),
    *("wrong_script", "length_ratio", "repetition", "duplicate"),
)
CALIBRATION_PAIR_COUNT = 10_000
# Added to both lengths, so that the ratio does not remove "Yes." beside "Sí, claro."
LENGTH_SMOOTHING = 5
MIN_UNTRANSLATED_WORD_COUNT = 2  # One word, such as a name, can equal its translation.
MIN_ID_FRACTION = 0.75  # Of the lines of a test set with ids.
MIN_LOOP_LENGTH, MAX_LOOP_DISTINCT_FRACTION = 4, 0.5

# Joiners and direction marks are spelling, and so is a zero-width space between the words of Thai or Khmer.
_CONTROL_CHARACTER = re.compile(
    f"[\0-\x08\x0e-\x1b\x7f\xad\ufeff]|\u200b(?<![{SEGMENTED_RANGES}]\u200b)(?![{SEGMENTED_RANGES}])"
)
_LINE_SEPARATOR = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# U+FFFD, and UTF-8 that was decoded as Latin-1 or Windows-1252.
_INVALID_TEXT = re.compile("[\ufffd\x80-\x9f]|Ã[\xa1-\xba]|â€")
_NON_WORD = regex.compile(r"[\p{P}\p{Z}\p{Cc}\p{Cf}\p{VS}$+<=>^`|~▁■]+")  # The last two mark subwords.
_ASCII_NON_WORD = bytes(code for code in range(128) if not chr(code).isalnum())
_CELL_SEPARATOR = re.compile(r"\t|\|\|\|")
# A line with a Kaldi id before its text, or a TRN id after it.
_LEADING_ID_LINE = re.compile(r"\s*+(?=[^\s\d_-]*+[\d_-])[^\s,;]++(?P<text>\s.*|)", re.DOTALL)
_TRAILING_ID_LINE = re.compile(r"(?P<text>.*)\([^()\s]++(?: -?[\d.]++)?\)\s*+", re.DOTALL)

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
        self._excluded_keys: set[str] = set()
        self._kept_hashes: set[int] = set()
        self.exclude_lines(excluded_lines)

    def exclude_lines(self, lines: Iterable[str]) -> None:
        """Exclude the lines of one test set, each of their tab-separated cells, and their text without any id."""
        lines = list(filter(str.strip, lines))
        texts = lines + [cell for line in lines for cell in _CELL_SEPARATOR.split(line) if any(map(str.isalpha, cell))]
        for pattern in (_LEADING_ID_LINE, _TRAILING_ID_LINE):
            if len(matches := list(filter(None, map(pattern.fullmatch, lines)))) >= MIN_ID_FRACTION * len(lines):
                texts += [match["text"] for match in matches]
        self._excluded_keys.update(filter(None, map(create_match_key, set(texts))))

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
        # A copied name or address is long in characters beside Chinese, but not in bytes.
        character_rule, byte_rule = (
            _create_ratio_rule(sample, measure_length, self.config.max_length_ratio)
            for measure_length in (len, _count_bytes)
        )
        max_length, excluded_keys = self.config.max_length, self._excluded_keys
        return {
            "empty": lambda source, target: not (source.strip() and target.strip()),
            "too_long": lambda source, target: len(source) > max_length or len(target) > max_length,
            "invalid_characters": lambda source, target: _INVALID_TEXT.search(source) or _INVALID_TEXT.search(target),
            "excluded": lambda *pair: excluded_keys and not excluded_keys.isdisjoint(map(create_match_key, pair)),
            "untranslated": _is_untranslated,
            "wrong_script": lambda source, target: (
                source_rule.is_violated(source, target) or target_rule.is_violated(target, source)
            ),
            "length_ratio": lambda source, target: character_rule(source, target) and byte_rule(source, target),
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


def _count_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _create_ratio_rule(
    sample: Sequence[Pair], measure_length: Callable[[str], int], max_ratio: float
) -> Callable[[str, str], bool]:
    ratios = [measure_length(target) / measure_length(source) for source, target in sample if source and target]
    typical_ratio = median(ratios or [1])

    def has_unusual_ratio(source: str, target: str) -> bool:
        ratio = (measure_length(target) / typical_ratio + LENGTH_SMOOTHING) / (
            measure_length(source) + LENGTH_SMOOTHING
        )
        return not 1 / max_ratio <= ratio <= max_ratio

    return has_unusual_ratio


def create_match_key(text: str) -> str:
    """Drop what copies of a test sentence differ in: case, punctuation, spacing, escapes and invisible characters."""
    text = html.unescape(text) if "&" in text and ";" in text else text
    if text.isascii():
        return text.encode().translate(None, _ASCII_NON_WORD).lower().decode()
    return _NON_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())


def _is_untranslated(source: str, target: str) -> bool:
    """Numbers and symbols, as in `100 km`, are not words."""
    return (
        source.lower() == target.lower()
        and sum(any(map(str.isalpha, word)) for word in source.split()) >= MIN_UNTRANSLATED_WORD_COUNT
    )


def _is_looping(text: str, other_text: str) -> bool:
    words = text.split()
    is_repetitive = len(words) >= MIN_LOOP_LENGTH and len(set(words)) <= MAX_LOOP_DISTINCT_FRACTION * len(words)
    return is_repetitive and is_looping_output(text, [other_text])
