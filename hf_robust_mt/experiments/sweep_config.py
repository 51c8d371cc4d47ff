"""The data, the settings and the runs of a sweep."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.model_directory import TrainingDirectory
from hf_robust_mt.io.segments import check_readable, get_pipe_name
from hf_robust_mt.language_options import STORED_LANGUAGES, LanguageOptions
from hf_robust_mt.noise.config import NoiseConfig

if TYPE_CHECKING:
    from hf_robust_mt.training.corpus import CorpusFiles
    from hf_robust_mt.training.recipe import Recipe

DEFAULT_NOISES = ("vanilla", "unigram", "deletion")
DEFAULT_TAUS = (0.02, 0.05, 0.1, 0.2, 0.4)
DEFAULT_SEEDS = (1,)
# The values of `SweepRun.noise` that are not a kind of simulated noise.
PRETRAINED, NO_NOISE, REAL_ERRORS = BASELINES = ("pretrained", "none", "1-best")


@dataclass(frozen=True, slots=True)
class SweepRun:
    """One row of the results. A baseline has a tau of 0, and the pretrained model has no seed."""

    noise: str
    tau: float = 0.0
    seed: int | None = None

    @property
    def name(self) -> str:
        tau = "" if self.noise in BASELINES else f"-tau-{self.tau}"
        return self.noise + tau + ("" if self.seed is None else f"-seed-{self.seed}")


@dataclass(frozen=True, slots=True, kw_only=True)
class SweepTestFiles:
    """Aligned segment specifications."""

    asr: str
    transcript: str
    references: Sequence[str]

    def __post_init__(self) -> None:
        for specification in self.get_specifications():
            check_readable(specification)

    def get_specifications(self) -> list[str]:
        return [self.asr, self.transcript, *self.references]


@dataclass(frozen=True, slots=True, kw_only=True)
class SweepConfig:
    """
    Attributes:
        overrides: training arguments. `max_steps` applies to pretraining, and `max_minutes` to the whole sweep.
        train_asr: recogniser output for each of `files.sources`.
        initial_model: replaces pretraining.
        overwrite: allows discarding a sweep with other settings, and replacing files that no sweep wrote.
        keep_checkpoints: keep the checkpoints of each run and the generated targets, as `save_total_limit` does.
    """

    recipe: Recipe
    files: CorpusFiles
    test_files: SweepTestFiles
    output_directory: Path
    overrides: Mapping[str, Any] = field(default_factory=dict)
    train_asr: Sequence[str] = ()
    initial_model: str | None = None
    languages: LanguageOptions = STORED_LANGUAGES
    noises: Sequence[str] = DEFAULT_NOISES
    taus: Sequence[float] = DEFAULT_TAUS
    seeds: Sequence[int] = DEFAULT_SEEDS
    fine_tuning_step_count: int | None = None
    overwrite: bool = False
    keep_checkpoints: bool = False

    def __post_init__(self) -> None:
        if self.initial_model is None or self.train_asr:
            self.files.check_targets()
        if self.train_asr and len(self.train_asr) != len(self.files.sources):
            raise InputError(
                f"--source has {len(self.files.sources)} files and --train-asr has {len(self.train_asr)}. "
                "Give one file of recogniser output for each source file."
            )
        self.list_runs()  # Validates each noise kind and tau.
        for group in self.list_aligned_groups():
            if pipe_name := next(filter(None, map(get_pipe_name, group)), None):
                raise InputError(f"{pipe_name} can be read only once, and each run reads it. Use a file instead.")

    def list_runs(self) -> list[SweepRun]:
        """Return the fine-tuning runs, with all runs of one seed before those of the next."""
        noise_configs = [NoiseConfig(kind=kind, tau=tau) for kind, tau in product(self.noises, self.taus)]
        conditions = [(NO_NOISE, 0.0), *[(REAL_ERRORS, 0.0)] * bool(self.train_asr)]
        conditions += [(noise.kind, noise.tau) for noise in noise_configs if noise.is_enabled]
        return list(dict.fromkeys(SweepRun(*condition, seed) for seed in self.seeds for condition in conditions))

    def get_run_directory(self, run: SweepRun) -> Path:
        return self.output_directory / "runs" / run.name

    def open_directory(self, path: Path | None = None, *, command: str = "sweep") -> TrainingDirectory:
        """Return the output directory, or `path`, with the sweep's inputs protected."""
        inputs = [*chain.from_iterable(self.list_aligned_groups()), *filter(None, [self.initial_model])]
        return TrainingDirectory(
            path or self.output_directory, command=command, overwrite=self.overwrite, inputs=inputs
        )

    def list_aligned_groups(self) -> list[list[str]]:
        """Return the test files, the validation files, and then each source with its target and recogniser output."""
        training_rows = zip_longest(self.files.sources, self.files.targets, self.train_asr)
        groups = [self.test_files.get_specifications(), self.files.get_validation_specifications()]
        return groups + [list(filter(None, row)) for row in training_rows]
