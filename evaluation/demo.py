"""`make demo`: the whole job on a synthetic corpus."""

from itertools import islice

from evaluation.comparison import compare_noise_training, create_run_directory, run_robust_mt, write_lines
from evaluation.synthetic_corpus import generate_pairs
from hf_robust_mt.text.normalization import remove_punctuation

PAIR_COUNTS = {"train": 8000, "valid": 200, "test": 500}
STEP_COUNT = 300
# The test noise has another type and rate than the training noise, as a real recogniser's errors have.
TEST_NOISE_OPTIONS = ("--noise", "acoustic", "--tau", 0.15, "--edit-proportions", 5, 1, 1)
TRAINING_NOISE_OPTIONS = ("--noise", "unigram", "--tau", 0.1)


def main() -> None:
    directory = create_run_directory("demo")
    pairs = iter(generate_pairs(sum(PAIR_COUNTS.values()), seed=0))
    for split, pair_count in PAIR_COUNTS.items():
        sources, targets = zip(*islice(pairs, pair_count), strict=True)
        write_lines(directory / f"{split}.source", sources)
        write_lines(directory / f"{split}.target", targets)
        if split == "test":
            write_lines(directory / "test.spoken", (remove_punctuation(source).lower() for source in sources))
    run_robust_mt(
        "noise", "--input", directory / "test.spoken", "--output", directory / "test.noisy", *TEST_NOISE_OPTIONS
    )
    table = compare_noise_training(
        directory,
        train_options=[
            *("--source", directory / "train.source", "--target", directory / "train.target"),
            *("--valid-source", directory / "valid.source", "--valid-target", directory / "valid.target"),
            *("--max-steps", STEP_COUNT, "--logging-steps", 0.2, "--eval-steps", STEP_COUNT),
        ],
        noise_options=TRAINING_NOISE_OPTIONS,
        test_inputs={"clean input": directory / "test.source", "noisy input": directory / "test.noisy"},
        references=[directory / "test.target"],
    )
    print(f"\nSynthetic corpus with simulated recognition errors; files are in {directory}\n\n{table}")


if __name__ == "__main__":
    main()
