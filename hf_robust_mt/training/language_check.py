"""The warnings about training or validation text in the wrong language."""

from collections.abc import Sequence

from transformers import PreTrainedConfig

from hf_robust_mt.io.diagnostics import warn_once
from hf_robust_mt.text.language_detection import warn_about_language
from hf_robust_mt.text.words import split_words
from hf_robust_mt.training.corpus import Corpus

SAMPLE_ROW_COUNT = 2000
SIDES = ("source", "target")


def warn_about_corpus_languages(corpus: Corpus, config: PreTrainedConfig) -> None:
    """Compare the training text with the languages in `config`, and the validation text with the training text."""
    row_count = len(corpus.train_dataset)
    rows = corpus.train_dataset[range(0, row_count, max(1, row_count // SAMPLE_ROW_COUNT))]
    for side in SIDES:
        language = getattr(config, f"{side}_language", None)
        warn_about_language(rows[side], language, subject=f"the training {side}", role=side)
    if corpus.valid_dataset is None:
        return
    valid_rows = corpus.valid_dataset[:SAMPLE_ROW_COUNT]
    sources, targets, valid_sources, valid_targets = (
        _collect_words(columns[side]) for columns in (rows, valid_rows) for side in SIDES
    )
    shared_count = len(valid_sources & sources) + len(valid_targets & targets)
    if len(valid_sources & targets) + len(valid_targets & sources) > 2 * shared_count:
        warn_once(
            "the validation source has the words of the training target, and the reverse. Exchange the two files."
        )


def _collect_words(lines: Sequence[str]) -> set[str]:
    return set(split_words(" ".join(lines), normalize=True))
