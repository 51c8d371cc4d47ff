"""The precision of `select` on Callhome pairs hidden among Tatoeba's, and the BLEU of training on its selection.

The in-domain text is 2,000 pairs of Fisher dev2. Tatoeba's Spanish loses its case and punctuation, like the rest.
"""

import argparse
import random
from pathlib import Path

from evaluation.comparison import compare_models, create_run_directory, run_robust_mt, write_lines
from evaluation.corpora import Split
from hf_robust_mt.io.segments import iterate_aligned_segments
from hf_robust_mt.text.normalization import remove_punctuation

HIDDEN_PAIR_COUNT, DOMAIN_PAIR_COUNT = 14_000, 2000
STEP_COUNT, FINE_TUNING_STEP_COUNT = 600, 60


def read_pairs(*paths: Path) -> list[tuple[str, ...]]:
    return [pair for pair in iterate_aligned_segments(list(map(str, paths))) if all(map(str.strip, pair))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="directory with fisher/, fisher-small/ and tatoeba-speech/")
    data, directory, rng = parser.parse_args().data, create_run_directory("selection"), random.Random(0)

    def get_paths(name: str) -> list[Path]:
        return [directory / f"{name}.{language}" for language in ("es", "en")]

    def get_options(name: str, prefix: str = "") -> list[object]:
        source, target = get_paths(name)
        return [f"--{prefix}source", source, f"--{prefix}target", target]

    fisher = data / "fisher" / "corpus"
    hidden = rng.sample(
        read_pairs(fisher / "oracle/callhome_train.es", fisher / "ldc/callhome_train.en"), HIDDEN_PAIR_COUNT
    )
    others = read_pairs(data / "tatoeba-speech/train.es", data / "tatoeba-speech/train.en")
    mix = [*hidden, *((remove_punctuation(source).lower(), target) for source, target in others)]
    rng.shuffle(mix)
    domain = rng.sample(
        read_pairs(fisher / "oracle/fisher_dev2.es", fisher / "ldc/fisher_dev2.en.0"), DOMAIN_PAIR_COUNT
    )
    for name, pairs in (("mix", mix), ("domain", domain), ("random", mix[: len(hidden)])):
        for side, path in enumerate(get_paths(name)):
            write_lines(path, (pair[side] for pair in pairs))
    selection_options = [*get_options("domain", "in-domain-"), *get_options("selected", "output-")]
    run_robust_mt("select", *get_options("mix"), *selection_options, "--top", len(hidden))
    hit_count = sum(map(set(hidden).__contains__, read_pairs(*get_paths("selected"))))
    print(f"Precision {hit_count / len(hidden):.1%}, where chance is {len(hidden) / len(mix):.1%}")
    for name in ("random", "selected"):
        options = ["--noise", "none", "--output-dir"]
        run_robust_mt("train", *get_options(name), "--max-steps", STEP_COUNT, *options, directory / name)
        tuning_options = ["--model", directory / name, "--max-steps", FINE_TUNING_STEP_COUNT]
        run_robust_mt("train", *get_options("domain"), *tuning_options, *options, directory / f"{name}-tuned")
    split = Split("fisher", data / "fisher-small")
    for suffix in ("", "-tuned"):
        print(
            compare_models(
                directory / f"random{suffix}",
                directory / f"selected{suffix}",
                inputs={"recogniser output": split.get_asr("test")},
                references=split.list_references("test"),
            )
        )


if __name__ == "__main__":
    main()
