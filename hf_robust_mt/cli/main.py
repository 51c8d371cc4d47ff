"""Subcommand dispatch, logging setup and the mapping from exceptions to exit statuses."""

__lazy_modules__ = ["hf_robust_mt.cli.parsing"]

import argparse
import importlib
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from hf_robust_mt import __version__
from hf_robust_mt.cli.parsing import track_command
from hf_robust_mt.errors import SIGNAL_EXIT_STATUS_OFFSET, ClosedOutputError, InputError, TrainingError, UsageError
from hf_robust_mt.io.log_streams import ignore_log_errors
from hf_robust_mt.io.specification import use_encoding
from hf_robust_mt.progress import erase_status_line
from hf_robust_mt.signals import unwind_on_termination

COMMAND_SUMMARIES = {
    "train": "train a translation model with simulated recognition errors",
    "translate": "translate text with a trained model",
    "noise": "add simulated recognition errors to text",
    "calibrate": "fit a noise profile to a recogniser's errors",
    "evaluate": "score translations against references",
    "wer": "compute the word error rate of recogniser output",
    "report": "write an HTML report on the robustness of translation systems",
    "sweep": "compare noise kinds and rates by fine-tuning one model with each",
    "transcribe": "recognise the speech in recordings",
    "rover": "combine the transcripts of several recognisers by voting",
    "train-punctuator": "train a model that restores punctuation and case",
    "punctuate": "restore punctuation and case",
    "resegment": "cut a hypothesis into the lines of its reference",
    "translate-speech": "translate recordings to text or subtitles",
    "clean": "remove faulty pairs from a parallel corpus",
    "select": "select the pairs that are closest to a domain",
    "train-lm": "train a language model",
    "score": "add features to an n-best list, or compute perplexity",
    "tune": "fit the feature weights of an n-best list",
    "rerank": "select the best candidate of each n-best list",
    "combine": "combine the translations of several systems",
    "fix-unknown": "replace untranslated words from a lexicon",
    "push": "upload a trained model to the Hugging Face Hub",
}
# These report their elapsed time. The others report their own steps.
TIMED_COMMANDS = (
    "noise",
    "calibrate",
    "evaluate",
    "wer",
    "rover",
    "resegment",
    "tune",
    "rerank",
    "combine",
    "fix-unknown",
)


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="robust-mt",
        description="Train, run and score translation models that are robust to speech recognition errors.",
        epilog="Run 'robust-mt COMMAND --help' for the options of a command and an example.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command, summary in COMMAND_SUMMARIES.items():
        subparsers.add_parser(command, help=summary)
    return parser


def configure_logging() -> None:
    package_logger = logging.getLogger("hf_robust_mt")
    package_logger.handlers = [logging.StreamHandler(sys.stderr)]
    package_logger.handlers[0].addFilter(erase_status_line)
    package_logger.setLevel(logging.INFO)


def run_subcommand(command: str, command_line: Sequence[str]) -> None:
    module = importlib.import_module(f"hf_robust_mt.cli.{command.replace('-', '_')}")
    arguments = module.create_parser().parse_command_line(command_line)
    with use_encoding(arguments.encoding), track_command(arguments) if command in TIMED_COMMANDS else nullcontext():
        module.run_command(arguments)


def main(command_line: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    command_line = sys.argv[1:] if command_line is None else command_line
    command = create_parser().parse_args(command_line[:1]).command
    with ignore_log_errors():
        configure_logging()
        try:
            with unwind_on_termination():
                run_subcommand(command, command_line[1:])
        except ClosedOutputError:
            return 0
        except (InputError, OSError, TrainingError) as error:
            reference = f". See 'robust-mt {command} --help'." if isinstance(error, UsageError) else ""
            print(f"robust-mt {command}: error: {error}{reference}", file=sys.stderr)
            return 2 if isinstance(error, InputError) else 1
        except KeyboardInterrupt:
            return SIGNAL_EXIT_STATUS_OFFSET + signal.SIGINT
    return 0
