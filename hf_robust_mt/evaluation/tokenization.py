"""Selection and loading of the BLEU tokenizer: one of sacreBLEU, or `icu`."""

import logging
import re
import struct
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, count
from pathlib import Path
from random import Random

from sacrebleu.metrics.bleu import BLEU, BLEUSignature
from sacrebleu.tokenizers.tokenizer_spm import SPM_MODELS
from sacrebleu.utils import SACREBLEU_DIR

from hf_robust_mt.errors import InputError
from hf_robust_mt.text.normalization import canonicalize_text
from hf_robust_mt.text.scripts import KANA_RANGES, SEGMENTED_PATTERN, UNSPACED_PATTERN, format_icu_signature
from hf_robust_mt.text.words import separate_unspaced_words

logger = logging.getLogger(__name__)

ICU_TOKENIZER_NAME = "icu"  # Applies `13a` to the words of WER.
TOKENIZER_NAMES = (*BLEU.TOKENIZERS, ICU_TOKENIZER_NAME)
DEFAULT_TOKENIZER_NAME = BLEU.TOKENIZER_DEFAULT
TOKENIZER_NAMES_BY_LANGUAGE = {
    **dict.fromkeys(["zh", "zho", "chi", "cmn", "yue", "chinese"], "zh"),
    **dict.fromkeys(["ja", "jpn", "japanese"], "ja-mecab"),
    **dict.fromkeys(["ko", "kor", "korean"], "ko-mecab"),
    **dict.fromkeys(["th", "tha", "lo", "lao", "km", "khm", "my", "mya", "bo", "bod"], ICU_TOKENIZER_NAME),
}
SACREBLEU_EXTRAS = {"ja-mecab": "ja", "ko-mecab": "ko"}

DETECTION_SAMPLE_SIZE = 1000
MAX_CHINESE_KANA_FRACTION = 0.1
# A corpus is mixed if this share of its words is in segments that the tokenizer of its majority cannot split.
MIN_MIXED_WORD_FRACTION = 0.02

TOKEN_ID_FORMAT = struct.Struct("<i")
COMMON_HAN_RUN = re.compile("[\u4e00-\u9fa5]+")  # In sacreBLEU's `zh` rules, each of these is always one token.
HAN_PLACEHOLDER = "\u4e00"
SEGMENTED_WORD = re.compile(f"{SEGMENTED_PATTERN.pattern}+")


class BleuTokenizer:
    """Splits segments into the same tokens as sacreBLEU with the given settings."""

    def __init__(self, name: str, *, lowercase: bool) -> None:
        self._separates_words = name == ICU_TOKENIZER_NAME
        self._name = DEFAULT_TOKENIZER_NAME if self._separates_words else name
        self._metric = _load_metric(self._name, lowercase=lowercase)

    def split_segment(self, segment: str) -> list[str]:
        """Return words that `split_word` tokenizes independently of each other."""
        segment = (segment.lower() if self._metric.lowercase else segment).rstrip()
        if self._name == "13a":  # No rule matches across a space.
            return (separate_unspaced_words(segment) if self._separates_words else segment).split(" ")
        if self._name == "zh":
            return self._split_chinese(segment)
        return self._metric.tokenizer(segment).split()

    def format_signature(self, *, reference_count: int) -> str:
        settings = vars(self._metric) | {"num_refs": reference_count}
        if self._separates_words:
            settings["tokenizer_signature"] = format_icu_signature()
        return BLEUSignature(settings).format()

    def split_word(self, word: str) -> list[str]:
        if word.isalnum() or self._name != "13a":
            return [word]
        if word[:-1].isalnum() and word[-1] in ",.?!":  # The most frequent case that the 13a rules split.
            return [word[:-1], word[-1]]
        return self._metric.tokenizer(word).split()

    def _split_chinese(self, segment: str) -> list[str]:
        """Replace each run of common Han characters by one placeholder while sacreBLEU's slower rules apply."""
        han_runs = map(" ".join, COMMON_HAN_RUN.findall(segment))
        template = self._metric.tokenizer(COMMON_HAN_RUN.sub(HAN_PLACEHOLDER, segment))
        return COMMON_HAN_RUN.sub(lambda _: next(han_runs), template).split()


class TokenEncoder(dict[str, bytes]):
    """A cache from each distinct word to the packed ids of its tokens, so that it is tokenized once."""

    def __init__(self, tokenizer: BleuTokenizer) -> None:
        self._tokenizer = tokenizer
        self._token_ids: defaultdict[str, bytes] = defaultdict(map(TOKEN_ID_FORMAT.pack, count()).__next__)

    def __missing__(self, word: str) -> bytes:
        self[word] = packed_ids = b"".join(map(self._token_ids.__getitem__, self._tokenizer.split_word(word)))
        return packed_ids

    def encode_segment(self, segment: str) -> bytes:
        """Return the token ids in `TOKEN_ID_FORMAT`."""
        return b"".join(map(self.__getitem__, self._tokenizer.split_segment(segment)))


@cache
def load_tokenizer(name: str, *, lowercase: bool) -> BleuTokenizer:
    """Return the shared tokenizer for these settings."""
    return BleuTokenizer(name, lowercase=lowercase)


def select_tokenizer_name(target_language: str | None, reference_sets: Sequence[Sequence[str]]) -> str:
    """Select by `target_language` (`zh`, `zh-CN`, `zho_Hans`) if it has a tokenizer, or by the references' script."""
    language_match = re.search("[a-z]+", (target_language or "").lower())
    name = TOKENIZER_NAMES_BY_LANGUAGE.get(language_match[0]) if language_match else None
    if name is not None and (name not in SACREBLEU_EXTRAS or _is_installed(name)):
        return name
    references = list(filter(None, chain.from_iterable(reference_sets)))
    return _detect_tokenizer_name(Random(0).sample(references, min(len(references), DETECTION_SAMPLE_SIZE)))


@cache
def _is_installed(name: str) -> bool:
    try:
        load_tokenizer(name, lowercase=False)
    except InputError as error:
        logger.warning("warning: the script of the references selects the BLEU tokenizer, since the %s", error)
        return False
    return True


def _detect_tokenizer_name(references: Sequence[str]) -> str:
    """Return `zh` for mostly Chinese text, `char` for mostly Japanese text, and `icu` where `13a` misses words."""
    text = " ".join(references)
    if text.isascii() or not (UNSPACED_PATTERN.search(text) or SEGMENTED_PATTERN.search(text)):
        return DEFAULT_TOKENIZER_NAME
    counts = list(map(_count_words_by_script, references))
    character_count, segmented_count, _ = totals = list(map(sum, zip(*counts, strict=True)))
    min_mixed_count = MIN_MIXED_WORD_FRACTION * sum(totals)
    if 2 * character_count > sum(totals) and segmented_count < min_mixed_count:
        kana_count = len(re.findall(f"[{KANA_RANGES}]", text))
        return "zh" if kana_count <= MAX_CHINESE_KANA_FRACTION * character_count else "char"
    unspaced_count = sum(sum(row) for row in counts if 2 * row[-1] < sum(row))
    return ICU_TOKENIZER_NAME if unspaced_count > min_mixed_count else DEFAULT_TOKENIZER_NAME


def _count_words_by_script(text: str) -> tuple[int, int, int]:
    """Count the Han and kana characters, the words of other scripts without spaces, and the remaining words."""
    text, character_count = UNSPACED_PATTERN.subn(" ", canonicalize_text(text))
    text, segmented_count = SEGMENTED_WORD.subn(" ", separate_unspaced_words(text))
    return character_count, segmented_count, len(re.findall(r"[^\W\d]+", text))


def _load_metric(name: str, *, lowercase: bool) -> BLEU:
    if name not in TOKENIZER_NAMES:
        raise InputError(f"unknown tokenizer {name!r}. Expected one of: {', '.join(TOKENIZER_NAMES)}.")
    if name in SPM_MODELS:
        name = SPM_MODELS[name]["signature"]  # Resolves the alias `spm`, for which sacreBLEU logs a warning.
        _check_sentencepiece_model(name)
    try:
        return BLEU(tokenize=name, lowercase=lowercase)
    except RuntimeError as error:
        if name in SACREBLEU_EXTRAS:
            remedy = f"Run \"pip install 'sacrebleu[{SACREBLEU_EXTRAS[name]}]'\", or use the tokenizer 'char'."
            raise InputError(f"tokenizer {name!r} requires MeCab and its dictionary. {remedy}") from error
        raise InputError(f"tokenizer {name!r} cannot be loaded: {error}") from error


def _check_sentencepiece_model(name: str) -> None:
    """Raise `InputError` where sacreBLEU would download the model."""
    url = SPM_MODELS[name]["url"]
    model_path = Path(SACREBLEU_DIR, "models", Path(url).name)
    if not model_path.is_file():
        raise InputError(f"tokenizer {name!r} requires a SentencePiece model. Download {url} to {model_path}.")
