"""What the peers share: a cached environment, word-level training text, and the result of a training run."""

import os
import random
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from evaluation.comparison import write_lines
from evaluation.fisher_split import FisherSplit

SENTENCES_PER_BATCH = 64
LEARNING_RATE = 2e-3
WARMUP_STEP_COUNT = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainedSystem:
    """`translate_command` has the placeholders `{input}` and `{output}`, and decodes with a beam of 5, or is empty."""

    name: str
    minutes: float
    target_tokens_per_second: float
    peak_mebibytes: float
    translate_command: list[str]


def install_peer(name: str, requirements: list[str], base_python: str) -> Path:
    """Return the interpreter of an environment in the user's cache. Neither peer has a build for Python 3.15."""
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    directory = cache_directory / "hf-robust-mt" / "peers" / name
    python = directory / "bin" / "python"
    if not python.exists():
        subprocess.run([base_python, "-m", "venv", directory], check=True)
    if subprocess.run([python, "-c", f"import {name}"], capture_output=True, check=False).returncode:
        subprocess.run([python, "-m", "pip", "install", *requirements], stdout=sys.stderr, check=True)
    return python


def write_word_corpus(split: FisherSplit, directory: Path) -> dict[str, Counter[str]]:
    """Write lowercased, tokenized and shuffled text to `source` and `target`, and count the words that occur twice."""
    sources, targets = split.read_file("train.oracle.es"), map(Tokenizer13a(), split.read_file("train.en"))
    pairs = [[side.lower().split() for side in pair] for pair in zip(sources, targets, strict=True)]
    pairs = list(filter(all, pairs))
    random.Random(0).shuffle(pairs)
    directory.mkdir(parents=True)
    vocabularies = {}
    for name, sentences in zip(("source", "target"), zip(*pairs, strict=True), strict=True):
        write_lines(directory / name, map(" ".join, sentences))
        word_counts = Counter(word for sentence in sentences for word in sentence if word != "<unk>")
        vocabularies[name] = Counter({word: count for word, count in word_counts.most_common() if count > 1})
    return vocabularies
