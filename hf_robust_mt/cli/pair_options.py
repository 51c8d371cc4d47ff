"""The files of the commands that read and write a parallel corpus."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import batched
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.output import open_output

BLOCK_ROW_COUNT = 4096


def add_pair_options(parser: argparse.ArgumentParser, *, requires_target: bool) -> None:
    for side, is_required in (("source", True), ("target", requires_target)):
        parser.add_argument(f"--{side}", required=is_required, metavar="SEG", help=f"the {side} side of the corpus")
        parser.add_argument(f"--output-{side}", required=is_required, metavar="FILE", help=f"the kept {side} lines")


@contextmanager
def open_pair_outputs(paths: Sequence[str]) -> Iterator[Callable[[Iterable[Sequence[str]]], None]]:
    """Yield a function that writes each side of its rows to one of `paths`, which are replaced after all writes."""
    if len({Path(path).resolve() for path in paths}) < len(paths) and not Path(paths[0]).is_char_device():
        raise InputError(f"--output-source and --output-target both name {paths[0]}. Give two files.")
    with ExitStack() as stack:
        outputs = [stack.enter_context(open_output(path)) for path in paths]

        def write_rows(rows: Iterable[Sequence[str]]) -> None:
            for block in batched(rows, BLOCK_ROW_COUNT):
                for side, output in enumerate(outputs):
                    output.write("\n".join([row[side] for row in block]) + "\n")
            for output in outputs:
                output.flush()

        yield write_rows
