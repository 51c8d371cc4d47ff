"""`robust-mt push`."""

__lazy_modules__ = ["hf_robust_mt.hub"]

import argparse
from pathlib import Path

from hf_robust_mt.cli.parsing import CommandParser
from hf_robust_mt.hub import push_model
from hf_robust_mt.io.output import open_output


def create_parser() -> CommandParser:
    parser = CommandParser(
        "push",
        description="Upload a trained model, its tokenizer, its remote code and its card to the Hugging Face Hub.",
        example="robust-mt push my-model my-name/my-model",
        reads_segments=False,
    )
    parser.add_argument("directory", metavar="DIR", type=Path, help="output directory of a finished training run")
    parser.add_argument("repo_id", metavar="REPO_ID", help="repository to create or update")
    parser.add_argument("--public", action="store_true", help="create a public repository (default: private)")
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    url = push_model(arguments.directory, arguments.repo_id, is_public=arguments.public)
    with open_output(None) as output:
        print(url, file=output)
