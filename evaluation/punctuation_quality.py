"""Punctuation F1 on the IWSLT test set, for a pretrained encoder and for the GRU."""

import argparse
from pathlib import Path

from evaluation.comparison import create_run_directory, run_robust_mt, write_lines

MARKS_BY_LABEL = {"O": "", "COMMA": ",", "PERIOD": ".", "QUESTION": "?"}
HELD_OUT_WORD_COUNT = 10_000


def read_punctuated_words(path: Path) -> list[str]:
    rows = (line.rpartition("\t") for line in path.read_text(encoding="utf-8").splitlines())
    return [word + MARKS_BY_LABEL[label] for word, _, label in rows if word.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="directory with dev2012 and test2011: one token and label per line")
    parser.add_argument("--model", help="pretrained encoder (default: the GRU)")
    parser.add_argument("--minutes", default="15")
    arguments = parser.parse_args()
    directory = create_run_directory("punctuation")
    words = read_punctuated_words(arguments.corpus / "dev2012")
    parts = {"train": words[:-HELD_OUT_WORD_COUNT], "valid": words[-HELD_OUT_WORD_COUNT:]}
    for name, part in (parts | {"test": read_punctuated_words(arguments.corpus / "test2011")}).items():
        write_lines(directory / name, [" ".join(part)])
    model = directory / "model"
    options = ["--max-minutes", arguments.minutes, *(["--model", arguments.model] if arguments.model else [])]
    run_robust_mt("train-punctuator", "--text", directory / "train", "--output-dir", model, *options)
    for path in (directory / "valid", directory / "test"):  # `punctuate` removes the marks of its input.
        run_robust_mt("punctuate", "--model", model, "--input", path, "--reference", path, "--json")


if __name__ == "__main__":
    main()
