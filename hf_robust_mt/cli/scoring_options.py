"""The options that `evaluate` and `report` share."""

import argparse

from hf_robust_mt.evaluation.tokenization import TOKENIZER_NAMES


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reference", metavar="SEG", nargs="+", action="extend", required=True, help="one or more reference sets"
    )
    parser.add_argument("--lowercase", action="store_true", help="ignore case in every score")
    parser.add_argument(
        "--tokenize",
        metavar="NAME",
        choices=TOKENIZER_NAMES,
        help="BLEU tokenizer: %(choices)s (default: selected by the target language)",
    )
    parser.add_argument(
        "--target-language",
        metavar="CODE",
        help="language of the references, such as de or zh (default: Chinese and Japanese are detected)",
    )
