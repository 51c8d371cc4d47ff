"""Compare two versions of the code in BLEU, and in the share of numbers and rare names that survive translation."""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import regex
from tabulate import tabulate
from transformers import PreTrainedTokenizerBase

from evaluation.comparison import compare_translations
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.neural.loading import load_tokenizer
from hf_robust_mt.translation.protection.number_forms import iterate_number_patterns
from hf_robust_mt.translation.protection.number_words import NumberWords

STOCK_MODEL = "google-t5/t5-small"
NUMBER = regex.compile(r"\d{1,3}(?: \d{3})+(?!\d)|\d+(?:[.,:]\d+)*")
NAME = regex.compile(r"(?<!\p{L})[\p{Lu}\p{Lo}][\p{L}\p{M}]*")


class TestSet(NamedTuple):
    name: str
    model: str
    target_language: str
    source: str
    reference: str | None


def list_test_sets(directory: Path, model: str) -> list[TestSet]:
    """FLEURS has no German references here. Its Spanish to English set is reversed."""
    acl, tatoeba = directory / "acl6060/short/ref.en-de.jsonl", directory / "tatoeba-speech/test"
    fleurs_chinese, fleurs_spanish = (directory / f"fleurs/{pair}/clean/ref.jsonl" for pair in ("en-zh", "es-en"))
    return [
        TestSet("acl6060", STOCK_MODEL, "de", f"{acl}:src_ref", f"{acl}:tgt_ref"),
        TestSet("fleurs-de", STOCK_MODEL, "de", f"{fleurs_chinese}:src_ref", None),
        TestSet("fleurs-es", model, "es", f"{fleurs_spanish}:tgt_ref", f"{fleurs_spanish}:src_ref"),
        TestSet("tatoeba", model, "es", f"{tatoeba}.en", f"{tatoeba}.es"),
        TestSet("tatoeba-asr", model, "es", f"{tatoeba}.asr.en", f"{tatoeba}.es"),
    ]


def translate_test_set(test_set: TestSet, code_directory: Path, output_directory: Path) -> list[str]:
    """Run the package in `code_directory`, unless its output is saved."""
    path = output_directory.resolve() / f"{test_set.name}.txt"
    if not path.exists():
        output_directory.mkdir(parents=True, exist_ok=True)
        options = ["--model", test_set.model, "--target-language", test_set.target_language, "--input", test_set.source]
        command = [sys.executable, "-P", "-m", "hf_robust_mt", "translate", *options, "--output", str(path)]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(code_directory.resolve())}, check=True)
    return list(read_segments(str(path)))


def check_digits(source: str, output: str) -> list[bool]:
    """A number survives if the output has its digits, with any separators. This is independent of the product."""
    source_numbers, output_numbers = (
        Counter(regex.sub(r"\D", "", number) for number in NUMBER.findall(text)) for text in (source, output)
    )
    return [index < output_numbers[number] for number, count in source_numbers.items() for index in range(count)]


def check_forms(source: str, output: str, words: NumberWords) -> list[bool]:
    """A number also survives as a word, or on another clock or scale, by the patterns of the product."""
    return [
        any(
            regex.search(item, output)
            for item in iterate_number_patterns(match[0], source[match.end() :], words, output)
        )
        for match in NUMBER.finditer(source)
    ]


def check_names(source: str, output: str, tokenizer: PreTrainedTokenizerBase) -> list[bool]:
    """Check each capitalized or caseless word that has an unknown token on either side."""
    return [
        name in output
        for name in NAME.findall(source)
        if tokenizer.unk_token_id in tokenizer(name)["input_ids"] + tokenizer(text_target=name)["input_ids"]
    ]


def format_survival(check: Callable[[str, str], list[bool]], rows: Sequence[Sequence[str]]) -> str:
    before, after = ([flag for row in rows for flag in check(row[0], row[column])] for column in (1, 2))
    return f"{sum(before)} to {sum(after)} of {len(after)}" if after else "none"


def compare_outputs(test_set: TestSet, before: list[str], after: list[str]) -> list[str]:
    """FLEURS repeats each sentence for several speakers, so only distinct rows count."""
    sources = list(read_segments(test_set.source))
    references = list(read_segments(test_set.reference)) if test_set.reference else sources
    rows = list(dict.fromkeys(zip(sources, before, after, references, strict=True)))
    _, before, after, references = map(list, zip(*rows, strict=True))
    scores = compare_translations(before, after, [references], lowercase=False) if test_set.reference else [""] * 3
    tokenizer, words = load_tokenizer(test_set.model), NumberWords([test_set.target_language])
    return [
        *(test_set.name, f"{sum(row[1] != row[2] for row in rows)} of {len(rows)}", *scores),
        format_survival(check_digits, rows),
        format_survival(lambda source, output: check_forms(source, output, words), rows),
        format_survival(lambda source, output: check_names(source, output, tokenizer), rows),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.protected_text", description=__doc__)
    parser.add_argument("data_directory", type=Path, help="holds the directories acl6060, fleurs and tatoeba-speech")
    parser.add_argument("--model", required=True, help="a model that was trained on tatoeba-speech")
    parser.add_argument("--baseline", type=Path, required=True, help="a checkout of the earlier version")
    parser.add_argument(
        "--output-dir", type=Path, default=Path("runs/protected-text"), help="translations there are reused"
    )
    options = parser.parse_args()
    code_directories = {"before": options.baseline, "after": Path(__file__).parents[1]}
    rows = []
    for test_set in list_test_sets(options.data_directory, options.model):
        outputs = [
            translate_test_set(test_set, path, options.output_dir / key) for key, path in code_directories.items()
        ]
        rows.append(compare_outputs(test_set, *outputs))
    headers = [
        "Set",
        "Changed lines",
        "BLEU before",
        "After",
        "Difference",
        "Numbers in digits",
        "In any form",
        "Names",
    ]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
