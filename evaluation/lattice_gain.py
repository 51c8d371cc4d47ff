"""Compare the translation of the Fisher dev lattices with that of their 1-best, in BLEU and in time."""

import argparse
import time
from itertools import chain
from pathlib import Path

from tabulate import tabulate

from evaluation.comparison import compare_translations
from evaluation.fisher import TEST_PART, find_parts
from hf_robust_mt.io.lattices import iterate_lattice_batches
from hf_robust_mt.io.segments import read_aligned_segments
from hf_robust_mt.translation.lattice_translation import translate_lattices
from hf_robust_mt.translation.translator import Translator


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.lattice_gain", description=__doc__)
    parser.add_argument("--model", required=True, help="a model that was not trained on Fisher dev")
    parser.add_argument("--corpus", type=Path, required=True, help="a copy of the Fisher and Callhome corpus")
    options = parser.parse_args()
    part = find_parts(options.corpus)[TEST_PART]
    lines, *reference_sets = read_aligned_segments(list(map(str, (part.asr, *part.references))))
    [lattice_path] = (part.asr.parents[1] / "plf").glob(f"{part.asr.name}*")
    translator = Translator.from_pretrained(options.model)
    start_time = time.perf_counter()
    baseline = translator.translate_segments(lines)
    lattice_start_time = time.perf_counter()
    lattices = chain.from_iterable(iterate_lattice_batches(str(lattice_path), max_lattice_count=len(lines)))
    hypotheses = [candidates[0].text for candidates in translate_lattices(translator, lattices)]
    time_ratio = (time.perf_counter() - lattice_start_time) / (lattice_start_time - start_time)
    row = [*compare_translations(baseline, hypotheses, reference_sets), f"{time_ratio:.1f}"]
    print(tabulate([row], ["1-best", "Lattice", "Difference", "Time ratio"], tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
