"""Harden T5-small on English text alone, and score it from English to German on ACL 60/60."""

import argparse
from pathlib import Path

from evaluation.comparison import compare_models, create_run_directory, run_robust_mt, write_lines
from hf_robust_mt.cli.parsing import parse_positive_float
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.text.words import split_words

MODEL = "google-t5/t5-small"
RECOGNISER = "owsm4.0-ctc"


def harden_model(data_directory: Path, directory: Path, minutes: float) -> Path:
    """Train on TED talks, with the noise of the recogniser on FLEURS. Neither overlaps with the test set."""
    fleurs_directory = data_directory / "fleurs" / "en-zh" / "clean"
    asr, transcript = f"{fleurs_directory / RECOGNISER}.jsonl:output", f"{fleurs_directory}/ref.jsonl:src_ref"
    run_robust_mt("calibrate", "--asr", asr, "--transcript", transcript, "--output", directory / "profile.json")
    run_robust_mt(
        *("train", "--model", MODEL, "--target-language", "de", "--noise", directory / "profile.json"),
        *("--source", *sorted((data_directory / "ted" / "iwslt17").glob("*.en.xml"))),
        *("--generation-num-beams", 1, "--max-minutes", minutes, "--output-dir", directory / "hardened"),
    )
    return directory / "hardened"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.hardening", description=__doc__)
    parser.add_argument("data_directory", type=Path, help="holds the directories acl6060, fleurs and ted")
    parser.add_argument("--minutes", type=parse_positive_float, default=15, help="time limit of the hardening")
    options = parser.parse_args()
    directory, test_directory = create_run_directory("hardening"), options.data_directory / "acl6060" / "short"
    model = harden_model(options.data_directory, directory, options.minutes)
    asr, reference_path = f"{test_directory}/asr/{RECOGNISER}.jsonl:output", test_directory / "ref.en-de.jsonl"
    plain_lines = (" ".join(split_words(line, normalize=True)) for line in read_segments(asr))
    inputs = {
        "Transcript": f"{reference_path}:src_ref",
        "Recogniser output": asr,
        "The same without case and punctuation": write_lines(directory / "plain.txt", plain_lines),
    }
    print(compare_models(MODEL, model, inputs=inputs, references=[f"{reference_path}:tgt_ref"], target_language="de"))


if __name__ == "__main__":
    main()
