"""Selection and loading of the sacreBLEU tokenizer."""

import re
import struct
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, count
from pathlib import Path

from sacrebleu.metrics.bleu import BLEU, BLEUSignature
from sacrebleu.tokenizers.tokenizer_spm import SPM_MODELS
from sacrebleu.utils import SACREBLEU_DIR

from hf_robust_mt.errors import InputError
from hf_robust_mt.text.scripts import KANA_RANGES, UNSPACED_RANGES

TOKENIZER_NAMES = tuple(BLEU.TOKENIZERS)
DEFAULT_TOKENIZER_NAME = BLEU.TOKENIZER_DEFAULT
TOKENIZER_NAMES_BY_LANGUAGE = {
    **dict.fromkeys(["zh", "zho", "chi", "cmn", "yue", "chinese"], "zh"),
    **dict.fromkeys(["ja", "jpn", "japanese"], "ja-mecab"),
    **dict.fromkeys(["ko", "kor", "korean"], "ko-mecab"),
}
SACREBLEU_EXTRAS = {"ja-mecab": "ja", "ko-mecab": "ko"}

DETECTION_SAMPLE_SIZE = 1000
MAX_CHINESE_KANA_FRACTION = 0.1

TOKEN_ID_FORMAT = struct.Struct("<i")
COMMON_HAN_RUN = re.compile("[\u4e00-\u9fa5]+")  # In sacreBLEU's `zh` rules, each of these is always one token.
HAN_PLACEHOLDER = "\u4e00"


class BleuTokenizer:
    """Splits segments into the same tokens as sacreBLEU with the given settings."""

    def __init__(self, name: str, *, lowercase: bool) -> None:
        self._metric = _load_metric(name, lowercase=lowercase)
        self._name = name

    def split_segment(self, segment: str) -> list[str]:
        """Return words that `split_word` tokenizes independently of each other."""
        segment = (segment.lower() if self._metric.lowercase else segment).rstrip()
        if self._name == "13a":  # No rule matches across a space.
            return segment.split(" ")
        if self._name == "zh":
            return self._split_chinese(segment)
        return self._metric.tokenizer(segment).split()

    def format_signature(self, *, reference_count: int) -> str:
        return BLEUSignature(vars(self._metric) | {"num_refs": reference_count}).format()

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
    """Select by `target_language` (`zh`, `zh-CN`, `zho_Hans`) or, without one, by the script of the references."""
    if language_match := re.search("[a-z]+", (target_language or "").lower()):
        return TOKENIZER_NAMES_BY_LANGUAGE.get(language_match[0], DEFAULT_TOKENIZER_NAME)
    references = list(filter(None, chain.from_iterable(reference_sets)))
    return _detect_tokenizer_name(" ".join(references[:: len(references) // DETECTION_SAMPLE_SIZE + 1]))


def _detect_tokenizer_name(text: str) -> str:
    """Return `zh` for mostly Chinese text, `char` for mostly Japanese text, and otherwise the default."""
    other_text, character_count = re.subn(f"[{UNSPACED_RANGES}]", " ", text)
    if character_count == 0 or character_count <= len(re.findall(r"[^\W\d]+", other_text)):
        return DEFAULT_TOKENIZER_NAME
    kana_count = len(re.findall(f"[{KANA_RANGES}]", text))
    return "zh" if kana_count <= MAX_CHINESE_KANA_FRACTION * character_count else "char"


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
