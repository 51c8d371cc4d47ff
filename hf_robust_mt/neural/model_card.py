"""The model card, and its distinction from a private README. A card holds no training text or file path."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData
from transformers import PreTrainedModel

from hf_robust_mt import __version__
from hf_robust_mt.io.model_directory import TrainingDirectory
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig

# Training writes the second if the first is the user's.
CARD_FILE_NAMES = ("README.md", "MODEL_CARD.md")
# Front matter with our tag or with a key that only the Hub defines. Unlike a parser, this accepts broken YAML.
_CARD_START = re.compile(
    r"\s*--- *\n(?:(?!---).*\n)*?(?:library_name:|pipeline_tag:|model-index:|base_model:| *- hf-robust-mt *\n)"
)
RESULT_LABELS = {
    "train_pair_count": "Training pairs",
    "train_steps": "Training steps",
    "parameter_count": "Parameters",
    "eval_bleu": "Validation BLEU (lowercase)",
    "eval_ngram_precision": "Validation n-gram precision",
    "eval_length_ratio": "Validation length ratio",
}
TEMPLATE = """\
---
{metadata}
---

# Noise-robust translation model

A model for translating speech recogniser output, trained with hf-robust-mt {version}.

## Usage

```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

name = "..."  # The directory or the Hub id of this model.
tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=True)
model = AutoModelForSeq2SeqLM.from_pretrained(name, trust_remote_code=True)
sentences = [{sentence}]
output_ids = model.generate(**tokenizer(sentences, padding=True, return_tensors="pt"))
print(tokenizer.decode(output_ids, skip_special_tokens=True))
```

`generate` expects one sentence per input. With hf-robust-mt installed, `robust-mt translate --model NAME` also splits
long lines, and loading needs no remote code.

## Training

| Property | Value |
| --- | --- |
{rows}

Training on simulated recognition errors follows Sperber, Niehues and Waibel, *Toward Robust Neural Machine Translation
for Noisy Input Sequences*, IWSLT 2017.

## Limitations

The model knows only the languages and the domain of its training data. Where a recognition error changes the meaning,
a translation can be fluent and wrong.
"""


def read_model_card(path: Path) -> str | None:
    """Return None unless the file is a model card."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError):
        return None
    return text if _CARD_START.match(text) else None


def select_card_name(directory: TrainingDirectory) -> str | None:
    """Return the first name that replaces nothing of the user's. With `overwrite`, that can be an edited card."""
    for name in CARD_FILE_NAMES:
        path = directory.path / name
        if not os.path.lexists(path) or directory.is_own_file(name) or (directory.overwrite and read_model_card(path)):
            return name
    return None


def create_auxiliary_card(title: str, command: str) -> str:
    metadata = ModelCardData(tags=["hf-robust-mt"]).to_yaml()
    return f"---\n{metadata}\n---\n\n# {title}\n\nFor hf-robust-mt {__version__}: `robust-mt {command}`\n"


def create_model_card(
    model: PreTrainedModel, source_prefix: str, settings: Mapping[str, str], results: Mapping[str, Any]
) -> str:
    model_type = model.config.model_type
    properties = {"Architecture": "BiLSTM with attention" if model_type == RobustMTConfig.model_type else model_type}
    properties |= settings
    for name, label in RESULT_LABELS.items():
        if (value := results.get(name)) is not None:
            properties[label] = f"{value:.2f}" if isinstance(value, float) else f"{value:,}"
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="translation",
        tags=["hf-robust-mt", "speech-translation"],
        metrics=["bleu"],
    )
    sentence = json.dumps(source_prefix + "...", ensure_ascii=False)
    rows = "\n".join(f"| {label} | {value} |" for label, value in properties.items())
    return TEMPLATE.format(metadata=metadata.to_yaml(), version=__version__, rows=rows, sentence=sentence)
