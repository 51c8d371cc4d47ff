"""The model card. It holds settings and scores, and no training text or file path."""

import json
from collections.abc import Mapping
from typing import Any

from huggingface_hub import ModelCardData
from transformers import PreTrainedModel

from hf_robust_mt import __version__
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.training.recipe import Recipe
from hf_robust_mt.translation.languages import get_source_prefix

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


def create_model_card(
    recipe: Recipe, model: PreTrainedModel, results: Mapping[str, Any], *, is_validated_on_asr: bool
) -> str:
    noise, model_type = recipe.noise, model.config.model_type
    properties = {
        "Architecture": "BiLSTM with attention" if model_type == RobustMTConfig.model_type else model_type,
        "Recipe": recipe.base,
        "Word noise": f"{noise.kind}, tau {noise.tau:g}" if noise.is_enabled else "none",
    }
    for name, label in RESULT_LABELS.items():
        if (value := results.get(name)) is not None:
            properties[label] = f"{value:.2f}" if isinstance(value, float) else f"{value:,}"
    if "eval_bleu" in results:
        properties["Validation input"] = "recogniser output" if is_validated_on_asr else "clean text"
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="translation",
        tags=["hf-robust-mt", "speech-translation"],
        metrics=["bleu"],
    )
    sentence = json.dumps(get_source_prefix(model) + "...", ensure_ascii=False)
    rows = "\n".join(f"| {label} | {value} |" for label, value in properties.items())
    return TEMPLATE.format(metadata=metadata.to_yaml(), version=__version__, rows=rows, sentence=sentence)
