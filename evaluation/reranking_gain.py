"""The gain from reranking 50-best lists on recogniser output. Weights are tuned on `valid` and scored on `test`."""

import argparse
from pathlib import Path

from evaluation.comparison import create_run_directory, run_robust_mt
from evaluation.corpora import SUFFIXES, Split

REVERSE_STEP_COUNT = 1500


def train_feature_models(split: Split, directory: Path) -> list[str]:
    """Return the options that name the models. All are trained on the translation model's own corpus."""
    source, [target] = split.get_source("train"), split.list_references("train")
    model_options = {"ngram": [], "class": ["--order", 7], "rnn": [], "joint": ["--source", source]}
    for name, options in model_options.items():
        text_options = ["--text", target, "--tokenize", "marks", "--lowercase"]
        run_robust_mt("train-lm", *text_options, "--type", name, *options, "--output-dir", directory / name)
    reverse_options = ["--source", target, "--target", source, "--noise", "none", "--max-steps", REVERSE_STEP_COUNT]
    run_robust_mt("train", *reverse_options, "--output-dir", directory / "reverse")
    features = [f"{name}={directory / name}" for name in model_options]
    return ["--feature", *features, "--reverse-feature", f"reverse={directory / 'reverse'}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SUFFIXES)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", required=True, help="trained on the corpus")
    arguments = parser.parse_args()
    split, directory = Split(arguments.name, arguments.corpus), create_run_directory("reranking")
    feature_options = train_feature_models(split, directory)
    for part in ("valid", "test"):
        source, path = split.get_asr(part), directory / f"{part}.nbest"
        run_robust_mt("translate", "--model", arguments.model, "--input", source, "--n-best", 50, "--output", path)
        run_robust_mt("score", "--n-best-list", path, "--source", source, *feature_options, "--output", path)
    weights, baseline, output = (directory / name for name in ("weights.json", "baseline.txt", "reranked.txt"))
    references = {part: ["--reference", *split.list_references(part), "--lowercase"] for part in ("valid", "test")}
    run_robust_mt("tune", "--n-best-list", directory / "valid.nbest", *references["valid"], "--output", weights)
    run_robust_mt("rerank", "--n-best-list", directory / "test.nbest", "--weights", weights, "--output", output)
    run_robust_mt("translate", "--model", arguments.model, "--input", split.get_asr("test"), "--output", baseline)
    run_robust_mt("evaluate", "--hypothesis", output, "--baseline", baseline, *references["test"])


if __name__ == "__main__":
    main()
