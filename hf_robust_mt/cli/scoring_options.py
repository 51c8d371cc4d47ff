"""The options of the commands that compute BLEU."""

import argparse
from typing import Any

from hf_robust_mt.evaluation.tokenization import TOKENIZER_NAMES


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reference", metavar="SEG", nargs="+", action="extend", required=True, help="one or more reference sets"
    )
    add_tokenization_options(parser)


def get_scoring_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("lowercase", "tokenize", "target_language")}


def add_tokenization_options(parser: argparse.ArgumentParser) -> None:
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
        help="language of the references, such as de or zh (default: scripts without spaces are detected)",
    )
