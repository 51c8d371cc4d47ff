"""Training and saving of each type of language model."""

__lazy_modules__ = ["hf_robust_mt.language_models.joint", "hf_robust_mt.language_models.recurrent"]

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from safetensors import SafetensorError

from hf_robust_mt.errors import InputError, OutputError
from hf_robust_mt.io.model_directory import TrainingDirectory
from hf_robust_mt.language_models.arpa import write_arpa
from hf_robust_mt.language_models.base import ARRAYS_FILE_NAME, WORDS_FILE_NAME, WordModel
from hf_robust_mt.language_models.classes import ClassModel, estimate_class_arrays
from hf_robust_mt.language_models.interpolation import get_component_directory, interpolate_models
from hf_robust_mt.language_models.joint import train_joint_model
from hf_robust_mt.language_models.kneser_ney import estimate_tables
from hf_robust_mt.language_models.loading import load_language_model
from hf_robust_mt.language_models.ngram import NgramModel, pack_tables, unpack_tables
from hf_robust_mt.language_models.recurrent import train_recurrent_model
from hf_robust_mt.language_models.words import WordSplitter, create_vocabulary, detect_tokenization
from hf_robust_mt.progress import track_progress
from hf_robust_mt.training_budget import TrainingBudget

logger = logging.getLogger(__name__)

MODEL_TYPES = ("ngram", "class", "rnn", "joint", "interpolation")
DEFAULT_ORDER, MAX_ORDER, MAX_CLASS_ORDER, MAX_CLASS_COUNT = 4, 6, 7, 1000
DETECTION_LINE_COUNT = 1000
ARPA_FILE_NAME = "model.arpa"


@dataclass(frozen=True, slots=True, kw_only=True)
class LanguageModelConfig:
    """
    Attributes:
        tokenize: see `WordSplitter`. Defaults to `han` for unsegmented Chinese or Japanese, and otherwise to `space`.
        components: the models of an interpolation, whose text is held-out text.
    """

    model_type: str = "ngram"
    order: int = DEFAULT_ORDER
    class_count: int = 80
    tokenize: str | None = None
    lowercase: bool = False
    components: Sequence[str | Path] = ()
    budget: TrainingBudget = field(default_factory=TrainingBudget)

    def __post_init__(self) -> None:
        if self.model_type not in MODEL_TYPES:
            raise InputError(f"the type must be one of {', '.join(MODEL_TYPES)}; received {self.model_type!r}")
        max_order = MAX_CLASS_ORDER if self.model_type == "class" else MAX_ORDER
        for name, limit in (("order", max_order), ("class_count", MAX_CLASS_COUNT)):
            if not 1 <= getattr(self, name) <= limit:
                raise InputError(f"{name} must be in [1, {limit}], received {getattr(self, name)}")
        if bool(self.components) != (self.model_type == "interpolation"):
            raise InputError("--type interpolation and --model require each other.")


def train_language_model(
    lines: Iterable[str],
    output_directory: str | Path,
    config: LanguageModelConfig | None = None,
    *,
    sources: Sequence[str] = (),
    overwrite: bool = False,
    inputs: Sequence[str | Path] = (),
) -> WordModel:
    """Train and save a model. Repeating an interrupted call resumes a neural model, and estimates another one again.

    Args:
        sources: for a joint model, the source of each line.
        overwrite: allows replacing a finished model, an unfinished run and files that training did not write.
        inputs: the files that `lines` and `sources` come from, which are never replaced.
    """
    config = config or LanguageModelConfig()
    if bool(sources) != (config.model_type == "joint"):
        raise InputError("--type joint and a non-empty --source require each other.")
    inputs = [*inputs, *config.components]
    directory = TrainingDirectory(Path(output_directory), command="train-lm", overwrite=overwrite, inputs=inputs)
    with directory.hold_lock():
        _reserve_files(directory, config)
        model = _train_model(iter(lines), sources, config, directory)
        try:
            with track_progress("Saving the model"), directory.stage_model() as staging_directory:
                model.save_files(staging_directory)
                if isinstance(model, NgramModel):
                    write_arpa(staging_directory / ARPA_FILE_NAME, model.words, unpack_tables(model.arrays))
        except (OSError, SafetensorError) as error:
            raise OutputError(f"{output_directory}: cannot save the model ({error}). Free disk space.") from error
    return model


def estimate_ngram_model(lines: Iterable[str], splitter: WordSplitter, order: int) -> NgramModel:
    words, token_ids = create_vocabulary(splitter.split_lines(lines))
    return NgramModel(words, pack_tables(estimate_tables(token_ids, len(words), order)), splitter)


def _reserve_files(directory: TrainingDirectory, config: LanguageModelConfig) -> None:
    directory.check_no_checkpoints()
    directory.reserve_names([ARRAYS_FILE_NAME, WORDS_FILE_NAME, *[ARPA_FILE_NAME] * (config.model_type == "ngram")])
    for index in range(len(config.components)):
        path = get_component_directory(directory.path, index)
        paths = filter(Path.is_file, [path, *path.rglob("*")])
        directory.check_names(item.relative_to(directory.path).as_posix() for item in paths)
    if config.model_type not in ("rnn", "joint"):  # The training loop claims it for those.
        directory.claim_resume_state({"--type": config.model_type})


def _train_model(
    lines: Iterable[str], sources: Sequence[str], config: LanguageModelConfig, directory: TrainingDirectory
) -> WordModel:
    if config.model_type == "interpolation":
        with track_progress("Fitting the weights"):
            model = interpolate_models(list(map(load_language_model, config.components)), list(lines))
        logger.info("Weights: %s", " ".join(f"{weight:.3f}" for weight in model.settings["weights"]))
        return model
    first_lines = list(islice(lines, DETECTION_LINE_COUNT))
    # `han` also splits at spaces, so it suits a pair of which one side needs it.
    tokenize = config.tokenize or min(map(detect_tokenization, (first_lines, sources[:DETECTION_LINE_COUNT])))
    lines, splitter = chain(first_lines, lines), WordSplitter(tokenize=tokenize, lowercase=config.lowercase)
    if config.model_type == "rnn":
        return train_recurrent_model(lines, splitter, config.budget, directory)
    if config.model_type == "joint":
        return train_joint_model(sources, lines, splitter, config.budget, directory)
    with track_progress(f"Estimating the {config.model_type} model"):
        if config.model_type == "ngram":
            return estimate_ngram_model(lines, splitter, config.order)
        words, token_ids = create_vocabulary(splitter.split_lines(lines))
        options = {"order": config.order, "class_count": config.class_count, "seed": config.budget.seed}
        return ClassModel(words, estimate_class_arrays(token_ids, len(words), **options), splitter)
