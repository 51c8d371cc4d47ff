"""A tokenizer with separate source and target vocabularies."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizer

from .versioning import FORMAT_VERSION, check_model_version
from .vocabulary import END_TOKEN_ID, PAD_TOKEN_ID, START_TOKEN_ID, UNKNOWN_TOKEN_ID, Vocabulary

SPECIAL_TOKEN_IDS = {
    "pad_token": PAD_TOKEN_ID,
    "unk_token": UNKNOWN_TOKEN_ID,
    "bos_token": START_TOKEN_ID,
    "eos_token": END_TOKEN_ID,
}
# With any of these arguments set, encoding takes the generic per-text path of the base class.
_GENERIC_PATH_ARGUMENTS = (
    "text_pair",
    "max_length",
    "is_split_into_words",
    "pad_to_multiple_of",
    "return_token_type_ids",
    "return_overflowing_tokens",
    "return_special_tokens_mask",
    "return_length",
)


class RobustMTTokenizer(PreTrainedTokenizer):
    """Encodes `text` with the source vocabulary and `text_target` with the target vocabulary.

    Decoding uses the target vocabulary. Every encoded text ends with the end-of-sentence token.

    Args:
        source_model_file, target_model_file: SentencePiece models.
        source_rules, target_rules: normalization rules; see `TextNormalizer`.
        is_word_level: whether the vocabularies hold whole words.
    """

    vocab_files_names: ClassVar = {"source_model_file": "source.spm", "target_model_file": "target.spm"}
    model_input_names: ClassVar = ["input_ids", "attention_mask"]

    def __init__(
        self,
        source_model_file: str | Path | None,
        target_model_file: str | Path | None,
        source_rules: dict[str, Any],
        target_rules: dict[str, Any],
        is_word_level: bool = False,
        **kwargs: Any,
    ) -> None:
        check_model_version(kwargs.setdefault("format_version", FORMAT_VERSION))
        if source_model_file is None or target_model_file is None:
            raise FileNotFoundError(f"the tokenizer requires {' and '.join(self.vocab_files_names.values())}")
        self.source_vocabulary, self.target_vocabulary = (
            Vocabulary(Path(model_file).read_bytes(), rules, is_word_level=is_word_level)
            for model_file, rules in ((source_model_file, source_rules), (target_model_file, target_rules))
        )
        self._switch_to_input_mode()
        for name, token_id in SPECIAL_TOKEN_IDS.items():
            kwargs.setdefault(name, self.target_vocabulary.tokens[token_id])
        kwargs.update(special_tokens_pattern="eos", split_special_tokens=True)
        super().__init__(source_rules=source_rules, target_rules=target_rules, is_word_level=is_word_level, **kwargs)

    @property
    def vocab_size(self) -> int:
        return len(self.source_vocabulary.tokens)

    @property
    def target_vocab_size(self) -> int:
        return len(self.target_vocabulary.tokens)

    def get_vocab(self) -> dict[str, int]:
        return dict(self.source_vocabulary.token_ids)

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str, ...]:
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        paths = [Path(save_directory, prefix + name) for name in self.vocab_files_names.values()]
        for path, vocabulary in zip(paths, (self.source_vocabulary, self.target_vocabulary), strict=True):
            path.write_bytes(vocabulary.processor.serialized_model_proto())
        return tuple(map(str, paths))

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return self.target_vocabulary.join_tokens(tokens)

    def _switch_to_input_mode(self) -> None:
        self._active_vocabulary = self.source_vocabulary

    def _switch_to_target_mode(self) -> None:
        self._active_vocabulary = self.target_vocabulary

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return [self._convert_id_to_token(token_id) for token_id in self._active_vocabulary.encode_texts([text])[0]]

    def _convert_token_to_id(self, token: str) -> int:
        return self._active_vocabulary.token_ids.get(token, UNKNOWN_TOKEN_ID)

    def _convert_id_to_token(self, index: int) -> str:
        return self._active_vocabulary.tokens[index]

    def _decode(self, token_ids: int | list[int], skip_special_tokens: bool = False, **kwargs: Any) -> str:
        """Decode target ids. Negative ids, which pad labels, are ignored."""
        min_token_id = len(SPECIAL_TOKEN_IDS) if skip_special_tokens else 0
        tokens = self.target_vocabulary.tokens
        token_ids = [token_ids] if isinstance(token_ids, int) else token_ids
        return self.convert_tokens_to_string([tokens[token_id] for token_id in token_ids if token_id >= min_token_id])

    def _encode_plus(self, text: Any, **kwargs: Any) -> BatchEncoding:
        """Encode a list of strings in one SentencePiece call, which avoids the per-text overhead of the base class."""
        is_text_batch = isinstance(text, list) and text and all(isinstance(item, str) for item in text)
        is_right_padded = (kwargs.get("padding_side") or self.padding_side) == "right"
        has_default_outputs = kwargs.get("add_special_tokens", True) and kwargs.get("return_attention_mask") is None
        if not (is_text_batch and is_right_padded and has_default_outputs) or any(
            map(kwargs.get, _GENERIC_PATH_ARGUMENTS)
        ):
            return super()._encode_plus(text, **kwargs)
        rows = [[*row, END_TOKEN_ID] for row in self._active_vocabulary.encode_texts(text)]
        width = max(map(len, rows)) if kwargs.get("padding_strategy") == "longest" else 0
        columns: dict[str, Any] = {
            "input_ids": [row + [PAD_TOKEN_ID] * (width - len(row)) for row in rows],
            "attention_mask": [[1] * len(row) + [0] * (width - len(row)) for row in rows],
        }
        if (tensor_type := kwargs.get("return_tensors")) and width:
            # `BatchEncoding` converts arrays much faster than nested lists.
            columns = {name: np.array(column, dtype=np.int64) for name, column in columns.items()}
        return BatchEncoding(columns, tensor_type=tensor_type)


RobustMTTokenizer.register_for_auto_class("AutoTokenizer")
