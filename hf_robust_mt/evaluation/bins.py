"""Partition of the segments by the word error rate of their recogniser output."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.evaluation.wer import WerStatistics

WER_BOUNDARIES = (0.0, 10.0, 20.0, 30.0, 40.0, 50.0, 75.0, 100.0)


@dataclass(frozen=True, slots=True, eq=False)
class WerBin:
    """The segments with `wer_from < WER <= wer_to`, or the error-free segments where both bounds are 0.

    Above the last of `WER_BOUNDARIES`, `wer_to` is the highest WER of a segment, so it is always finite.
    """

    wer_from: float
    wer_to: float
    segment_indices: NDArray[np.intp]

    @property
    def label(self) -> str:
        if self.wer_to == 0:
            return "0"
        return f">{self.wer_from:g}" if self.wer_from == WER_BOUNDARIES[-1] else f"{self.wer_from:g}-{self.wer_to:g}"


def assign_wer_bins(wer_statistics: WerStatistics) -> list[WerBin]:
    """Return the non-empty bins in order of increasing WER. Collect `wer_statistics` with `normalize=True`."""
    rates = wer_statistics.compute_segment_rates()
    bin_indices = np.searchsorted(WER_BOUNDARIES, rates)
    bounds = zip((0.0, *WER_BOUNDARIES), (*WER_BOUNDARIES, float(rates.max(initial=0))), strict=True)
    return [
        WerBin(wer_from, wer_to, segment_indices)
        for bin_index, (wer_from, wer_to) in enumerate(bounds)
        if len(segment_indices := np.flatnonzero(bin_indices == bin_index))
    ]
