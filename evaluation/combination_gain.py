"""The gain of `combine` on WMT22, tuned on the first half of the segments and scored on the second."""

import argparse
from pathlib import Path

import numpy as np
from tabulate import tabulate

from evaluation.comparison import compare_translations
from hf_robust_mt.evaluation.scores import score_bleu
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.rescoring.combination import tune_combiner

# The systems by their rank on the tuning half, and the value of --select. In both directions the first is far ahead.
SETTINGS: dict[str, tuple[slice | list[int], int | None]] = {
    "3 to 5": (slice(2, 5), None),
    "3 to 9": (slice(2, 9), None),
    "2 to 6": (slice(1, 6), None),
    "all": (slice(None), None),
    "all, --select 5": (slice(None), 5),
    "1 and the last 3": ([0, -3, -2, -1], None),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="directory with PAIR/hyp.* and PAIR/ref.A.*")
    rows = []
    for reference_path in sorted(parser.parse_args().corpus.glob("*/ref.A.*")):
        references = read_segments(str(reference_path))
        tuning, test = slice(len(references) // 2), slice(len(references) // 2, None)
        outputs = [read_segments(str(path)) for path in sorted(reference_path.parent.glob("hyp.*"))]
        outputs.sort(key=lambda lines: -score_bleu(lines[tuning], [references[tuning]]).bleu)
        for name, (ranks, select_count) in SETTINGS.items():
            systems = [outputs[rank] for rank in np.arange(len(outputs))[ranks]]
            combiner = tune_combiner(
                [lines[tuning] for lines in systems], [references[tuning]], select_count=select_count
            )
            test_outputs = [lines[test] for lines in systems]
            best = max(test_outputs, key=lambda lines: score_bleu(lines, [references[test]]).bleu)
            comparison = compare_translations(
                best, combiner.combine_outputs(test_outputs), [references[test]], lowercase=False
            )
            rows.append([reference_path.parent.name, name, *comparison])
    print(
        tabulate(
            rows,
            ["Direction", "Ranks", "Best system", "Combined", "Difference"],
            tablefmt="github",
            disable_numparse=True,
        )
    )


if __name__ == "__main__":
    main()
