"""The settings of the noise model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hf_robust_mt.errors import InputError
from hf_robust_mt.noise.profile import NoiseProfile

NOISE_KINDS = ("none", "vanilla", "unigram", "acoustic", "deletion")
PROFILE_KIND = "profile"
WORD_DISTRIBUTIONS = ("uniform", "unigram", "acoustic")
POSITION_DISTRIBUTIONS = ("uniform", "short-words")
MAX_BUCKET_COUNT = 1_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class NoiseConfig:
    """The amount and the type of simulated recognition errors.

    Attributes:
        kind: A preset from `NOISE_KINDS` for the fields that are None. "none" disables all edits.
        tau: The Poisson rate of edits per word, in [0, 1].
        word_distribution: The distribution of substituted and inserted words, from `WORD_DISTRIBUTIONS`.
        position_distribution: The distribution of substitution and deletion positions, from
            `POSITION_DISTRIBUTIONS`.
        edit_proportions: The number of simplex buckets for substitutions, insertions and deletions,
            such as [5, 1, 1]. Stored as a tuple.
        profile: The recogniser to imitate; see `from_profile`. `tau` is then the expected number of edits per word.
    """

    kind: str = "unigram"
    tau: float = 0.1
    word_distribution: str | None = None
    position_distribution: str = "uniform"
    edit_proportions: Sequence[int] | None = None
    profile: NoiseProfile | None = None

    @classmethod
    def from_profile(cls, profile: NoiseProfile | str | Path, tau: float | None = None) -> Self:
        """Imitate a profile or its file. `tau` defaults to the recogniser's edit rate."""
        profile = profile if isinstance(profile, NoiseProfile) else NoiseProfile.from_file(profile)
        if tau and not profile.confusions:
            raise InputError(f"the noise profile has no errors, so it cannot reach tau {tau}")
        return cls(kind=PROFILE_KIND, tau=min(profile.edit_rate, 1) if tau is None else tau, profile=profile)

    def __post_init__(self) -> None:
        if self.profile is None:
            _check_choice("kind", self.kind, NOISE_KINDS)
        elif self.kind != PROFILE_KIND or not isinstance(self.profile, NoiseProfile):
            raise InputError("profile is set by NoiseConfig.from_profile, or by --noise PROFILE.json")
        elif self.word_distribution or self.edit_proportions or self.position_distribution != "uniform":
            raise InputError("a profile determines word_distribution, position_distribution and edit_proportions")
        _check_tau(self.tau)
        object.__setattr__(self, "tau", float(self.tau))
        if self.word_distribution is not None:
            _check_choice("word_distribution", self.word_distribution, WORD_DISTRIBUTIONS)
        _check_choice("position_distribution", self.position_distribution, POSITION_DISTRIBUTIONS)
        if self.edit_proportions is not None:
            _check_edit_proportions(self.edit_proportions)
            object.__setattr__(self, "edit_proportions", tuple(self.edit_proportions))

    @property
    def is_enabled(self) -> bool:
        """Whether any text can be edited."""
        return self.kind != "none" and self.tau > 0

    @property
    def requires_vocabulary(self) -> bool:
        """Whether substitutions or insertions can occur."""
        return self.is_enabled and any(self.resolve_edit_proportions()[:2])

    def resolve_word_distribution(self) -> str:
        """Return `word_distribution`, or the preset of `kind` if it is None."""
        return self.word_distribution or (self.kind if self.kind in WORD_DISTRIBUTIONS else "uniform")

    def resolve_edit_proportions(self) -> Sequence[int]:
        """Return `edit_proportions`, or the preset of `kind` if it is None."""
        return self.edit_proportions or ((0, 0, 1) if self.kind == "deletion" else (1, 1, 1))


def parse_noise_option(name: str, tau: float | None, *, default_tau: float) -> NoiseConfig:
    """Interpret `--noise` and `--tau`. A profile has its own default rate."""
    if name.lower() in NOISE_KINDS:
        return NoiseConfig(kind=name.lower(), tau=default_tau if tau is None else tau)
    if not Path(name).exists():
        raise InputError(f"--noise must be one of {', '.join(NOISE_KINDS)}, or a profile file; received {name!r}")
    return NoiseConfig.from_profile(name, tau)


def _check_choice(field_name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{field_name} must be one of {', '.join(choices)}; received {value!r}")


def _check_tau(tau: object) -> None:
    # The negated comparison also rejects NaN.
    if isinstance(tau, bool) or not isinstance(tau, int | float) or not 0 <= tau <= 1:
        raise InputError(f"tau must be a number in [0, 1], received {tau!r}")


def _check_edit_proportions(proportions: object) -> None:
    if not (
        isinstance(proportions, list | tuple)
        and len(proportions) == 3
        and all(type(bucket_count) is int and 0 <= bucket_count <= MAX_BUCKET_COUNT for bucket_count in proportions)
        and any(proportions)
    ):
        raise InputError(
            f"edit_proportions must be 3 integers in [0, {MAX_BUCKET_COUNT}] (substitutions, insertions, deletions), "
            f"at least one of them positive; received {proportions!r}"
        )
