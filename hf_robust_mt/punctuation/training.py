"""Training of a punctuator on ordinary text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForTokenClassification, PreTrainedModel, PreTrainedTokenizerBase, set_seed

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.model_directory import TrainingDirectory
from hf_robust_mt.modeling.loss import IGNORED_LABEL
from hf_robust_mt.neural.fingerprints import compute_data_fingerprint, compute_model_fingerprint
from hf_robust_mt.neural.loading import guard_model_read, load_tokenizer, load_weights, select_device
from hf_robust_mt.neural.optimization import optimize_model
from hf_robust_mt.neural.saving import LOADED_FILE_NAMES, list_model_files, save_finished_model
from hf_robust_mt.neural.word_tokenizer import train_word_tokenizer
from hf_robust_mt.progress import track_progress
from hf_robust_mt.punctuation.encoding import WINDOW_TOKEN_COUNT, WordEncoder
from hf_robust_mt.punctuation.gru import GruPunctuator, GruPunctuatorConfig
from hf_robust_mt.punctuation.labels import LABEL_NAMES, MARK_CHARACTERS, Case, Mark, Word, parse_words
from hf_robust_mt.punctuation.punctuator import FORMAT_VERSION, Punctuator
from hf_robust_mt.training_budget import TrainingBudget

MIN_STEP_COUNT = 200
MIN_CASED_WORD_FRACTION = 0.01
MAX_MIXED_FORM_COUNT = 10_000
GPU_BATCH_FACTOR = 4


class Hyperparameters(NamedTuple):
    learning_rate: float
    window_count: int
    epoch_count: int


GRU_HYPERPARAMETERS = Hyperparameters(learning_rate=2e-3, window_count=12, epoch_count=4)
ENCODER_HYPERPARAMETERS = Hyperparameters(learning_rate=1e-4, window_count=4, epoch_count=3)


def train_punctuator(
    lines: Iterable[str],
    output_directory: str | Path,
    *,
    encoder: str | Path | None = None,
    budget: TrainingBudget | None = None,
    overwrite: bool = False,
    inputs: Sequence[str | Path] = (),
) -> Punctuator:
    """Train and save the GRU, or a pretrained `encoder`. The lines are read as one text, so line ends are no cue.

    Repeating an interrupted call resumes it.

    Args:
        overwrite: allows replacing a finished model, an unfinished run and files that training did not write.
        inputs: the files that `lines` come from, which are never replaced.
    """
    budget, inputs = budget or TrainingBudget(), [*inputs, *filter(None, [encoder])]
    directory = TrainingDirectory(
        Path(output_directory), command="train-punctuator", overwrite=overwrite, inputs=inputs
    )
    with directory.hold_lock():
        directory.check_no_checkpoints()
        directory.reserve_names(LOADED_FILE_NAMES)
        with track_progress("Reading the training text"):
            words = [word for line in lines for word in parse_words(line) if word.core]
            word_counts = Counter(words)
            settings = _collect_settings(word_counts)
            keys = list(map({word: word.key for word in word_counts}.__getitem__, words))
        set_seed(budget.seed)
        model, tokenizer = _create_gru(keys) if encoder is None else _load_encoder(encoder)
        directory.reserve_names(list_model_files(type(model), type(tokenizer)))
        model.config.punctuation = settings
        learning_rate, window_count, epoch_count = GRU_HYPERPARAMETERS if encoder is None else ENCODER_HYPERPARAMETERS
        window_count *= 1 if select_device() == "cpu" else GPU_BATCH_FACTOR
        labels = {word: word.classify_mark() * len(Case) + word.classify_case() for word in word_counts}
        word_labels = list(map(labels.__getitem__, words))
        optimize_model(
            model,
            _iterate_batches(WordEncoder(tokenizer), keys, word_labels, window_count, budget.seed),
            lambda batch: model(**{name: tensor.to(model.device) for name, tensor in batch.items()}).loss,
            budget=budget,
            directory=directory,
            identity={
                "the fingerprint of --model": None if encoder is None else compute_model_fingerprint(model.base_model),
                "the data fingerprint": compute_data_fingerprint(keys, word_labels),
                "the windows per batch": window_count,
            },
            default_step_count=max(MIN_STEP_COUNT, epoch_count * len(words) // (window_count * WINDOW_TOKEN_COUNT)),
            learning_rate=learning_rate,
        )
        save_finished_model(directory, model, tokenizer)
    return Punctuator(model, tokenizer)


def _collect_settings(word_counts: Counter[Word]) -> dict[str, Any]:
    """Return `config.punctuation`, which holds the spellings of the training text."""
    character_counts: Counter[str] = Counter()
    mixed_form_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        character_counts[word.find_mark_character()] += count
        if word.classify_case() is Case.MIXED:
            mixed_form_counts[word.core] += count
    if not any(character_counts):
        raise InputError("the training text has no punctuation marks. Expected ordinary punctuated text.")
    cased_word_count = sum(count for word, count in word_counts.items() if word.classify_case() is not Case.LOWER)
    spellings = [max(MARK_CHARACTERS[mark], key=character_counts.__getitem__) for mark in Mark if mark]
    return {
        "format_version": FORMAT_VERSION,
        "mark_characters": ["", *spellings],
        "restores_case": cased_word_count >= MIN_CASED_WORD_FRACTION * word_counts.total(),
        "mixed_forms": {
            form.lower(): form for form, _ in reversed(mixed_form_counts.most_common(MAX_MIXED_FORM_COUNT))
        },
    }


def _create_gru(keys: Sequence[str]) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    tokenizer = train_word_tokenizer(keys, max_word_count=GruPunctuatorConfig.vocab_size)
    if len(tokenizer) < len(tokenizer.all_special_tokens) + 2:
        raise InputError("the training text is too short: fewer than two words occur twice.")
    config = GruPunctuatorConfig(vocab_size=len(tokenizer), id2label=dict(enumerate(LABEL_NAMES)))
    return GruPunctuator(config), tokenizer


def _load_encoder(name: str | Path) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    with guard_model_read(name, "a text encoder"):
        model = load_weights(
            AutoModelForTokenClassification,
            name,
            has_new_head=True,
            id2label=dict(enumerate(LABEL_NAMES)),
            label2id={label: index for index, label in enumerate(LABEL_NAMES)},
        )
        # Updating the table of token vectors would cost more time than it gains.
        model.get_input_embeddings().requires_grad_(False)
        return model, load_tokenizer(name)


def _iterate_batches(
    encoder: WordEncoder, keys: Sequence[str], word_labels: Sequence[int], window_count: int, seed: int
) -> Iterator[dict[str, Tensor]]:
    """Yield batches without end. Each epoch cuts the text, read as a ring, into windows at another offset."""
    token_ids, last_indices = encoder.encode_words(keys)
    labels = np.full(len(token_ids), IGNORED_LABEL)
    labels[last_indices] = word_labels
    special_token_counts = len(encoder.prefix_ids), len(encoder.suffix_ids)
    rng = np.random.default_rng(seed)
    while True:
        starts = rng.permutation(max(window_count, len(labels) // WINDOW_TOKEN_COUNT)) * WINDOW_TOKEN_COUNT
        starts += rng.integers(WINDOW_TOKEN_COUNT)
        for batch_starts in np.split(starts, range(window_count, len(starts), window_count)):
            indices = (batch_starts[:, None] + np.arange(WINDOW_TOKEN_COUNT)) % len(labels)
            input_ids = torch.tensor(list(map(encoder.add_special_tokens, token_ids[indices])))
            batch_labels = np.pad(labels[indices], ((0, 0), special_token_counts), constant_values=IGNORED_LABEL)
            yield {
                "input_ids": input_ids,
                "attention_mask": torch.ones_like(input_ids),
                "labels": torch.from_numpy(batch_labels),
            }
