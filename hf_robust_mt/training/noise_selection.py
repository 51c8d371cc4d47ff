"""`--noise auto`: noise that is calibrated on the validation set's recogniser output."""

import logging
from dataclasses import dataclass

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.noise.calibration import fit_profile
from hf_robust_mt.noise.config import NoiseConfig
from hf_robust_mt.training.corpus import Corpus

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class CalibrationConfig:
    """The noise rate is the recogniser's edit rate, limited to [min_tau, max_tau]."""

    min_tau: float = 0.0
    max_tau: float = 0.03  # Short runs gain nothing from 0.1, and lose BLEU on clean input.

    def __post_init__(self) -> None:
        if not NoiseConfig(tau=self.min_tau).tau <= NoiseConfig(tau=self.max_tau).tau:
            raise InputError(f"min_tau must be at most max_tau, received {self.min_tau} and {self.max_tau}")


def calibrate_noise(corpus: Corpus, config: CalibrationConfig) -> NoiseConfig | None:
    """Return None if the corpus has no recogniser output with transcripts, or if that output has no error."""
    if corpus.valid_asr is None or corpus.valid_transcripts is None:
        if corpus.valid_asr is not None:
            logger.warning("warning: without --valid-source, the noise cannot be calibrated on --valid-asr")
        return None
    statistics = collect_wer_statistics(
        corpus.valid_asr, corpus.valid_transcripts, normalize=True, reference_name="--valid-source"
    )
    if not (profile := fit_profile(statistics.alignments, corpus.valid_asr)).confusions:
        return None
    tau = round(min(max(profile.edit_rate, config.min_tau), config.max_tau), 4)
    logger.info("Calibrated the noise on --valid-asr: WER %.1f%%, tau %g", statistics.compute_scores().wer, tau)
    return NoiseConfig.from_profile(profile, tau)
