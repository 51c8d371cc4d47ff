"""Subcommand dispatch, logging setup and the mapping from exceptions to exit statuses."""

import argparse
import importlib
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import NoReturn

from hf_robust_mt import __version__
from hf_robust_mt.errors import SIGNAL_EXIT_STATUS_OFFSET, InputError, TrainingError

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
    package_logger.setLevel(logging.INFO)


def raise_system_exit(signal_number: int, _frame: FrameType | None) -> NoReturn:
    raise SystemExit(SIGNAL_EXIT_STATUS_OFFSET + signal_number)


@contextmanager
def unwind_on_termination() -> Iterator[None]:
    """Convert SIGTERM and SIGHUP to `SystemExit`, so that context managers delete their temporary files.

    A signal that is ignored (`nohup`) or has a handler is left as it is. Only the main thread can set a handler.
    """
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for signal_number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(signal_number) == signal.SIG_DFL:
                    signal.signal(signal_number, raise_system_exit)
                    stack.callback(signal.signal, signal_number, signal.SIG_DFL)
        yield


def main(command_line: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    command_line = sys.argv[1:] if command_line is None else command_line
    command = create_parser().parse_args(command_line[:1]).command
    configure_logging()
    try:
        with unwind_on_termination():
            importlib.import_module(f"hf_robust_mt.cli.{command.replace('-', '_')}").run_command(command_line[1:])
        if sys.stdout is not None:
            sys.stdout.flush()
    except BrokenPipeError:
        # The interpreter flushes standard output at exit, which would raise again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError, TrainingError) as error:
        print(f"robust-mt {command}: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return SIGNAL_EXIT_STATUS_OFFSET + signal.SIGINT
    return 0
