"""Validation through the same `Translator` and scores as the `translate` and `evaluate` commands."""

import copy
import gc
import math
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from transformers import PreTrainedModel

from hf_robust_mt.evaluation.metrics import BleuMetric, LengthRatioMetric, NgramPrecisionMetric
from hf_robust_mt.modeling.loss import IGNORED_LABEL
from hf_robust_mt.training.batching import KeyedDataset, read_examples
from hf_robust_mt.training.collator import DataCollatorForNoisySeq2Seq
from hf_robust_mt.translation.precision import convert_precision, select_precision
from hf_robust_mt.translation.translator import Translator

LOSS_BATCH_SIZE = 32


def translate_on_all_processes(translator: Translator, lines: Sequence[str], *, num_beams: int | None) -> list[str]:
    """Each process translates a share of `lines`, and all receive the whole result."""
    indices = _get_local_indices(len(lines))
    local_lines = [lines[index] for index in indices]
    translations = translator.translate_segments(local_lines, num_beams=num_beams, first_line_number=None)
    return [translation for _, translation in sorted(gather_object(list(zip(indices, translations, strict=True))))]


def _get_local_indices(count: int) -> range:
    state = PartialState()
    return range(state.process_index, count, state.num_processes)


class Validator:
    """Scores a dataset with the columns `source`, `target` and, for several references, `references`.

    Each process handles a share of the examples, and all receive the same result.
    """

    def __init__(self, model: PreTrainedModel, collator: DataCollatorForNoisySeq2Seq, dataset: Any) -> None:
        self.model = model
        self.collator = collator
        self.examples = read_examples(KeyedDataset(dataset), range(len(dataset)))

    def compute_loss_metrics(self) -> dict[str, float]:
        """Return the cross-entropy per target token, without label smoothing, and its perplexity."""
        examples = [self.examples[index] for index in _get_local_indices(len(self.examples))]
        examples.sort(key=lambda example: len(example["target"]))
        self.model.eval()
        totals = gather_object([self._sum_losses(batch) for batch in batched(examples, LOSS_BATCH_SIZE)])
        loss = sum(loss_sum for loss_sum, _ in totals) / sum(token_count for _, token_count in totals)
        return {"loss": loss, "perplexity": math.exp(min(loss, 700))}

    def compute_translation_metrics(self, *, num_beams: int | None = None) -> dict[str, float]:
        """Return lowercase BLEU, n-gram precision and length ratio."""
        model = self.model
        if (precision := select_precision(model)) != "fp32":
            gc.collect()  # The autocast wrapper of Accelerate retains the previous copy in a reference cycle.
            model = convert_precision(copy.deepcopy(model), precision)
        translator = Translator(model, self.collator.tokenizer, source_prefix=self.collator.source_prefix)
        sources = [example["source"] for example in self.examples]
        inputs = {
            "predictions": translate_on_all_processes(translator, sources, num_beams=num_beams),
            "references": [example.get("references") or [example["target"]] for example in self.examples],
        }
        metrics = {"bleu": BleuMetric(), "ngram_precision": NgramPrecisionMetric(), "length_ratio": LengthRatioMetric()}
        return {name: metric.compute(**inputs, lowercase=True)[name] for name, metric in metrics.items()}

    @torch.no_grad()
    def _sum_losses(self, examples: Sequence[Mapping[str, Any]]) -> tuple[float, int]:
        batch = {name: tensor.to(self.model.device) for name, tensor in self.collator(examples).items()}
        token_count = int((batch["labels"] != IGNORED_LABEL).sum())
        return self.model(**batch).loss.item() * token_count, token_count
