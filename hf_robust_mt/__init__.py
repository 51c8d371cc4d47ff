"""Translation models that are robust to speech recognition errors.

Public names are imported at first use, so that commands without a neural model do not import torch.
"""

import importlib
from typing import Any

import wrapt

__version__ = "0.1.0"

_MODULE_BY_NAME = {
    "CorpusCleaner": "corpus.cleaning",
    "DataCollatorForNoisySeq2Seq": "training.collator",
    "Feature": "rescoring.features",
    "InputError": "errors",
    "LanguageModelConfig": "language_models.training",
    "LanguageSpan": "speech.recognition",
    "Lexicon": "rescoring.unknown_words",
    "NoiseConfig": "noise.config",
    "NoiseModel": "noise.model",
    "NoiseProfile": "noise.profile",
    "Punctuator": "punctuation.punctuator",
    "Recognition": "speech.recognition",
    "RobustMTConfig": "modeling.configuration_robust_mt",
    "RobustMTForConditionalGeneration": "modeling.modeling_robust_mt",
    "RobustMTTokenizer": "modeling.tokenization_robust_mt",
    "RobustSeq2SeqTrainer": "training.trainer",
    "RobustSeq2SeqTrainingArguments": "training.arguments",
    "SegmentRecord": "io.records",
    "SpeechTranslator": "cascade.speech_translator",
    "TokenizerConfig": "training.tokenizer_training",
    "Transcriber": "speech.transcriber",
    "TranslatedSentence": "cascade.speech_translator",
    "Translator": "translation.translator",
    "add_features": "rescoring.features",
    "combine_transcripts": "speech.rover",
    "iterate_nbest_file": "io.nbest",
    "read_lexicon_entries": "io.lexicon",
    "resegment_segments": "alignment.documents",
    "select_best_row": "rescoring.weights",
    "select_rows": "corpus.selection",
    "train_language_model": "language_models.training",
    "train_punctuator": "punctuation.training",
    "train_tokenizer": "training.tokenizer_training",
    "tune_combiner": "rescoring.combination",
    "tune_weights": "rescoring.tuning",
    "use_encoding": "io.specification",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


# Transformers has no plugin entry point, and importing its Auto classes imports torch.
wrapt.register_post_import_hook(lambda _module: importlib.import_module(f"{__name__}.registration"), "transformers")
