"""Training of the two vocabularies."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceTrainer

from hf_robust_mt.errors import InputError
from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer
from hf_robust_mt.modeling.vocabulary import (
    END_TOKEN_ID,
    HAN_SEGMENTATIONS,
    PAD_TOKEN_ID,
    START_TOKEN_ID,
    UNKNOWN_TOKEN_ID,
    TextNormalizer,
    segment_han,
)
from hf_robust_mt.text.normalization import copy_final_mark, create_source_rules, create_target_rules, find_punctuation

VOCABULARY_TYPES = ("bpe", "unigram", "word")
SPECIAL_TOKEN_COUNT = 4
# The marks that recognisers emit. The source keeps those that occur in this share of the training pairs.
SOURCE_MARKS = ".,?!。、؟،।"
MIN_MARK_FREQUENCY = 0.001
# Rarer source characters map to the unknown token, which trains its embedding.
SOURCE_CHARACTER_COVERAGE = 0.9999


@dataclass(frozen=True, slots=True, kw_only=True)
class TokenizerConfig:
    """The source is always lowercased.

    Attributes:
        vocabulary_type: SentencePiece `bpe` or `unigram` subwords, or `word`, where singletons are unknown.
        vocabulary_size: the most entries per side. A subword vocabulary grows to at least 1.5 times its alphabet.
        segmentations: of Chinese source text: `subword`, `word` or `character`. With several, training uses each for
            an equal share of the examples, and the tokenizer applies the coarsest.
    """

    vocabulary_type: str = "bpe"
    vocabulary_size: int = 4000
    keep_source_punctuation: bool = True
    lowercase_target: bool = False
    segmentations: Sequence[str] = ("subword",)

    def __post_init__(self) -> None:
        for flag in ("keep_source_punctuation", "lowercase_target"):
            if not isinstance(value := getattr(self, flag), bool):
                raise InputError(f"{flag} must be true or false, received {value!r}")
        names = self.segmentations
        if not (isinstance(names, list | tuple) and names and all(name in HAN_SEGMENTATIONS for name in names)):
            raise InputError(f"segmentations must be a list of {', '.join(HAN_SEGMENTATIONS)}; received {names!r}")
        if self.vocabulary_type not in VOCABULARY_TYPES:
            raise InputError(f"vocabulary_type must be one of {VOCABULARY_TYPES}, received {self.vocabulary_type!r}")
        if not isinstance(self.vocabulary_size, int) or self.vocabulary_size <= SPECIAL_TOKEN_COUNT:
            raise InputError(
                f"vocabulary_size must be an integer above {SPECIAL_TOKEN_COUNT}, received {self.vocabulary_size!r}"
            )


def train_tokenizer(
    sources: Sequence[str], targets: Sequence[str], config: TokenizerConfig | None = None
) -> RobustMTTokenizer:
    """Learn the vocabularies and the normalization rules from parallel text."""
    config = config or TokenizerConfig()
    retained_marks = ""
    if config.keep_source_punctuation:
        sources = [copy_final_mark(source, target) for source, target in zip(sources, targets, strict=True)]
        retained_marks = _select_frequent_marks(sources)
    is_word_level = config.vocabulary_type == "word"
    coarsest_segmentation = min(config.segmentations, key=HAN_SEGMENTATIONS.index)
    source_rules = create_source_rules(retained_marks) | {"han_segmentation": coarsest_segmentation}
    if len(config.segmentations) > 1:
        sources = [segment_han(source, name) for source, name in zip(sources, cycle(config.segmentations))]
    target_rules = create_target_rules(lowercase=config.lowercase_target, split_punctuation=is_word_level)
    with tempfile.TemporaryDirectory() as directory:
        source_path, target_path = Path(directory, "source"), Path(directory, "target")
        _train_vocabulary(sources, source_rules, config, SOURCE_CHARACTER_COVERAGE, source_path)
        _train_vocabulary(targets, target_rules, config, 1.0, target_path)
        return RobustMTTokenizer(source_path, target_path, source_rules, target_rules, is_word_level)


def _select_frequent_marks(sources: Sequence[str]) -> str:
    mark_counts = Counter(find_punctuation("\n".join(sources)))
    return "".join(mark for mark in SOURCE_MARKS if mark_counts[mark] > MIN_MARK_FREQUENCY * len(sources))


def _train_vocabulary(
    texts: Iterable[str], rules: dict[str, Any], config: TokenizerConfig, character_coverage: float, path: Path
) -> None:
    """Write a SentencePiece model. Its training needs only word counts, so each distinct word is normalized once."""
    normalizer = TextNormalizer(rules)
    word_counts: Counter[str] = Counter()
    for raw_word, count in Counter(word for text in texts for word in text.split()).items():
        for word in normalizer.normalize_text(raw_word).split():
            word_counts[word] += count
    vocabulary_size = config.vocabulary_size
    if config.vocabulary_type == "word":
        word_counts = Counter({word: count for word, count in word_counts.items() if count > 1})
        character_coverage = 1.0
    else:
        vocabulary_size = max(vocabulary_size, len(set().union(*word_counts)) * 3 // 2 + 2 * SPECIAL_TOKEN_COUNT)
    if not word_counts:
        quantifier = "that occurs twice" if config.vocabulary_type == "word" else "outside punctuation"
        raise InputError(f"The training {path.name} has no word {quantifier}, so no vocabulary can be built.")
    with path.open("wb") as model_file:
        SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in word_counts.items()),
            input_format="tsv",
            model_writer=model_file,
            model_type=config.vocabulary_type,
            vocab_size=vocabulary_size,
            hard_vocab_limit=False,
            character_coverage=character_coverage,
            normalization_rule_name="identity",
            max_sentence_length=2**20,
            pad_id=PAD_TOKEN_ID,
            unk_id=UNKNOWN_TOKEN_ID,
            bos_id=START_TOKEN_ID,
            eos_id=END_TOKEN_ID,
            minloglevel=2,
        )
