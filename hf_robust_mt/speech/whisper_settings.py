"""The special tokens and stored choices of a Whisper checkpoint, read as stock `generate` reads them."""

import re
from itertools import product
from typing import Any

from transformers import PreTrainedModel
from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_codes import describe_language, is_same_language

MIN_MULTILINGUAL_VOCABULARY_SIZE = 51_865
# The stored settings that change the scores of tokens, each with its neutral value.
SCORE_SETTINGS = {"repetition_penalty": 1, "no_repeat_ngram_size": 0, "bad_words_ids": [], "sequence_bias": []}
CONTROL_TOKEN_PATTERN = re.compile(r"<\|.*\|>")


class WhisperSettings:
    """The tokenizer supplies what the generation config lacks.

    Attributes:
        language_ids: the token of each language code. An English-only model has none.
        language: the spoken language that is given or stored, or None to detect it.
        score_settings: the `SCORE_SETTINGS` that have an effect.
        text_token_count: covers the tokens that fine-tuning has added after the control tokens, and with
            `score_settings` the prompt, which their processors read.
        alignment_heads: those of the upper layers, if none are stored or they are a teacher model's.
    """

    def __init__(self, model: PreTrainedModel, tokenizer: Any, language: str | None) -> None:
        stored, config, vocabulary = model.generation_config, model.config, tokenizer.get_vocab()
        self.start_id, self.end_id = vocabulary["<|startoftranscript|>"], vocabulary["<|endoftext|>"]
        self.no_timestamps_id = vocabulary["<|notimestamps|>"]
        self.no_speech_id = self.no_timestamps_id - 1
        ids_by_token = getattr(stored, "lang_to_id", None) or {
            token: vocabulary[token] for code in LANGUAGES if (token := f"<|{code}|>") in vocabulary
        }
        is_multilingual = getattr(stored, "is_multilingual", config.vocab_size >= MIN_MULTILINGUAL_VOCABULARY_SIZE)
        self.language_ids = {token.strip("<|>"): item for token, item in ids_by_token.items() if is_multilingual}

        language, task = language or getattr(stored, "language", None), getattr(stored, "task", None)
        if language is None and task is None:
            forced_ids = getattr(stored, "forced_decoder_ids", None) or getattr(config, "forced_decoder_ids", None)
            forced_ids = {token_id for _, token_id in forced_ids or ()}
            language = next((code for code, item in self.language_ids.items() if item in forced_ids), None)
            task = "translate" if vocabulary["<|translate|>"] in forced_ids else None
        self.language = self._match_language(language) if language else None if is_multilingual else "en"
        self.is_translation = task == "translate"
        self.task_id = vocabulary["<|translate|>" if self.is_translation else "<|transcribe|>"]

        added_tokens = {item: token for token, item in vocabulary.items() if self.end_id < item < config.vocab_size}
        special_tokens = set(tokenizer.all_special_tokens)
        text_ids = {
            item
            for item, token in added_tokens.items()
            if token and token not in special_tokens and not CONTROL_TOKEN_PATTERN.fullmatch(token)
        }
        self.score_settings = {
            name: value
            for name, neutral_value in SCORE_SETTINGS.items()
            if (value := getattr(stored, name)) not in (None, neutral_value)
        }
        self.text_token_count = config.vocab_size if self.score_settings else max(text_ids, default=self.end_id) + 1
        self.suppressed_ids = [
            *(item for item in stored.suppress_tokens or () if item < self.end_id),
            *(item for item in range(self.end_id + 1, self.text_token_count) if item not in text_ids),
        ]
        self.initially_suppressed_ids = [item for item in stored.begin_suppress_tokens or () if item <= self.end_id]

        heads = getattr(stored, "alignment_heads", None) or []
        is_valid = all(layer < config.decoder_layers and head < config.decoder_attention_heads for layer, head in heads)
        layers = range(config.decoder_layers // 2, config.decoder_layers)
        self.alignment_heads = (
            heads if heads and is_valid else [*product(layers, range(config.decoder_attention_heads))]
        )

    def create_prompt(self, language: str) -> list[int]:
        """Return the tokens between the start token and `no_timestamps_id`."""
        return [self.language_ids[language], self.task_id] if self.language_ids else []

    def _match_language(self, language: str) -> str:
        codes, name = list(self.language_ids) or ["en"], language.lower().strip("<|>")
        if (code := TO_LANGUAGE_CODE.get(name, re.split("[-_]", name)[0])) in codes:
            return code
        if matches := [code for code in codes if is_same_language(code, name)]:
            return matches[0]
        if not self.language_ids:
            raise InputError(
                f"the model recognises only English (en), and --language is {describe_language(language)}. "
                "Use a multilingual model."
            )
        raise InputError(f"the model has no language {language!r}. Its languages are: {', '.join(sorted(codes))}.")
