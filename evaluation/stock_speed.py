"""Time our trainer and `generate` against those of Transformers, on the same model. Uses a GPU if there is one."""

import argparse
import math
import tempfile
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import torch
from datasets import Dataset
from tabulate import tabulate
from transformers import DataCollatorForSeq2Seq, GenerationMixin, PrinterCallback, Seq2SeqTrainer

from evaluation.measurement import measure_seconds
from hf_robust_mt.cli.parsing import parse_positive_integer
from hf_robust_mt.hardware import retain_freed_memory
from hf_robust_mt.io.segments import read_aligned_segments, read_segments
from hf_robust_mt.modeling.search_batches import select_batch_size
from hf_robust_mt.noise.config import NoiseConfig
from hf_robust_mt.noise.model import NoiseModel
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments
from hf_robust_mt.training.collator import DataCollatorForNoisySeq2Seq
from hf_robust_mt.training.phase_arguments import has_native_bfloat16
from hf_robust_mt.training.recipe import load_recipe
from hf_robust_mt.training.trainer import RobustSeq2SeqTrainer
from hf_robust_mt.translation.loading import load_model

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
RECIPE = load_recipe("default")


def measure_warm_seconds(function: Callable[[], object]) -> float:
    """Time the second of two calls. Each timed function ends by reading a result, which waits for a GPU."""
    function()
    return measure_seconds(function)


def create_arguments(output_directory: str, **settings: Any) -> RobustSeq2SeqTrainingArguments:
    return RobustSeq2SeqTrainingArguments(
        output_directory,
        num_train_epochs=1,
        label_smoothing_factor=RECIPE.training["label_smoothing_factor"],
        use_cpu=DEVICE.type == "cpu",
        bf16=has_native_bfloat16(use_cpu=DEVICE.type == "cpu"),
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
        **settings,
    )


def compare_training(model_name: str, dataset: Dataset, max_token_count: int, directory: str) -> list[list[object]]:
    """Both trainers take one epoch in equally many steps. The stock one gets tokenized text, and adds no noise."""
    model, tokenizer = load_model(model_name)
    noise_model = NoiseModel.from_texts(dataset["source"], NoiseConfig())
    collator = DataCollatorForNoisySeq2Seq(
        tokenizer, model, noise_model, punctuation_dropout=RECIPE.punctuation_dropout
    )
    arguments = create_arguments(directory, max_tokens_per_batch=max_token_count)
    trainer = RobustSeq2SeqTrainer(model, arguments, data_collator=collator, train_dataset=dataset)
    seconds = measure_warm_seconds(trainer.train)
    loader = trainer.get_train_dataloader()
    loading_seconds = measure_warm_seconds(lambda: list(loader))

    model, _ = load_model(model_name)
    columns = dict(tokenizer(list(dataset["source"]), text_target=list(dataset["target"])))
    arguments = create_arguments(directory, per_device_train_batch_size=math.ceil(len(dataset) / len(loader)))
    stock_trainer = Seq2SeqTrainer(
        model, arguments, DataCollatorForSeq2Seq(tokenizer, model), Dataset.from_dict(columns)
    )
    stock_trainer.remove_callback(PrinterCallback)
    stock_seconds = measure_warm_seconds(stock_trainer.train)
    token_count = sum(map(len, columns["labels"]))
    return [
        ["Training, target tokens/s", token_count / seconds, token_count / stock_seconds, stock_seconds / seconds],
        ["Noising and collating, % of training", 100 * loading_seconds / seconds],
    ]


def compare_decoding(model_name: str, lines: Sequence[str]) -> list[object]:
    """The stock search gets length-sorted batches of the size that ours selects."""
    model, tokenizer = load_model(model_name)
    model.to(DEVICE)

    def encode_lines(batch: Sequence[str]) -> Any:
        return tokenizer(list(batch), padding=True, return_tensors="pt").to(DEVICE)

    def run_stock_search() -> None:
        for batch in batched(sorted(lines, key=len), select_batch_size(DEVICE, model.generation_config.num_beams)):
            inputs = encode_lines(batch)
            GenerationMixin.generate(model, **inputs, **model._create_length_override(inputs["input_ids"], {}))

    seconds = measure_warm_seconds(lambda: model.generate(**encode_lines(lines)))
    stock_seconds = measure_warm_seconds(run_stock_search)
    return ["generate, sentences/s", len(lines) / seconds, len(lines) / stock_seconds, stock_seconds / seconds]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.stock_speed", description=__doc__)
    parser.add_argument("--model", required=True, help="a model from robust-mt train")
    for option in ("--source", "--target", "--input"):
        parser.add_argument(option, required=True, metavar="SEG")
    parser.add_argument("--pair-count", type=parse_positive_integer, default=6000, help="size of the training sample")
    parser.add_argument("--max-tokens-per-batch", type=parse_positive_integer, default=1000)
    options = parser.parse_args()
    retain_freed_memory()
    sources, targets = read_aligned_segments([options.source, options.target])
    dataset = Dataset.from_dict({"source": sources, "target": targets}).shuffle(seed=0)
    dataset = dataset.take(min(options.pair_count, len(dataset))).flatten_indices()
    with tempfile.TemporaryDirectory() as directory:
        rows = compare_training(options.model, dataset, options.max_tokens_per_batch, directory)
    rows.append(compare_decoding(options.model, list(filter(str.strip, read_segments(options.input)))))
    print(tabulate(rows, headers=[DEVICE.type, "hf-robust-mt", "Stock", "Ratio"], tablefmt="github", floatfmt=",.1f"))


if __name__ == "__main__":
    main()
