"""BLEU of T5-small on the unsegmented ACL 60/60 talks, without punctuation, with restored and with recognised marks."""

import argparse
from pathlib import Path

from evaluation.comparison import create_run_directory, run_robust_mt, write_lines
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.text.normalization import remove_punctuation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="directory with long/asr/ and short/ref.en-de.jsonl")
    parser.add_argument("--punctuator", required=True)
    arguments = parser.parse_args()
    directory = create_run_directory("punctuation-gain")
    talks = read_segments(f"{arguments.corpus}/long/asr/owsm4.0-ctc.jsonl:output")
    bare, restored, recognised = (directory / name for name in ("bare", "restored", "recognised"))
    write_lines(recognised, talks)
    write_lines(bare, (remove_punctuation(talk).lower() for talk in talks))
    run_robust_mt("punctuate", "--model", arguments.punctuator, "--input", bare, "--output", restored)
    model_options = ["--model", "google-t5/t5-small", "--target-language", "de", "--num-beams", 1]
    reference = f"{arguments.corpus}/short/ref.en-de.jsonl"
    scoring_options = ["--reference", f"{reference}:tgt_ref", "--reference-documents", f"{reference}:doc_id"]
    for source in (bare, restored, recognised):
        run_robust_mt("translate", *model_options, "--input", source, "--output", f"{source}.de")
        baseline_options = [] if source == bare else ["--baseline", f"{bare}.de"]
        run_robust_mt("evaluate", "--hypothesis", f"{source}.de", "--resegment", *scoring_options, *baseline_options)


if __name__ == "__main__":
    main()
