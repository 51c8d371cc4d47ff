"""The change in BLEU when each WMT22 system's output is joined into one line and resegmented."""

import argparse
from pathlib import Path
from statistics import mean

from hf_robust_mt.alignment.documents import resegment_segments
from hf_robust_mt.evaluation.scores import collect_system_statistics
from hf_robust_mt.io.segments import read_segments


def measure_change(hypotheses: list[str], references: list[str]) -> float:
    resegmented_lines = resegment_segments([" ".join(hypotheses)], references)
    before, after = collect_system_statistics([hypotheses, resegmented_lines], [references])
    return after.compute_scores().bleu - before.compute_scores().bleu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="directory with PAIR/hyp.* and PAIR/ref.A.*")
    for reference_path in sorted(parser.parse_args().corpus.glob("*/ref.A.*")):
        references, paths = read_segments(str(reference_path)), reference_path.parent.glob("hyp.*")
        changes = [measure_change(read_segments(str(path)), references) for path in paths]
        print(f"{reference_path.parent.name}: {min(changes):+.2f} to {max(changes):+.2f}, mean {mean(changes):+.2f}")


if __name__ == "__main__":
    main()
