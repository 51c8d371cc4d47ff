"""The files of the commands that read and write a parallel corpus."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import batched
from pathlib import Path

from hf_robust_mt.cli.parsing import check_output_option, track_command
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.formats import SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.output import STANDARD_OUTPUT_PATHS, OutputGroup
from hf_robust_mt.io.replacement import find_replaced_input
from hf_robust_mt.io.segment_output import open_segment_output

BLOCK_ROW_COUNT = 4096


def add_pair_options(parser: argparse.ArgumentParser, *, requires_target: bool) -> None:
    for side, is_required in (("source", True), ("target", requires_target)):
        parser.add_argument(f"--{side}", required=is_required, metavar="SEG", help=f"the {side} side of the corpus")
        parser.add_argument(f"--output-{side}", required=is_required, metavar="FILE", help=f"the kept {side} lines")


@contextmanager
def open_pair_outputs(arguments: argparse.Namespace) -> Iterator[Callable[[Iterable[Sequence[str]]], None]]:
    """Yield a function that writes each side of its rows to that side's output. Files are replaced after all writes."""
    paths = {side: path for side in ("source", "target") if (path := getattr(arguments, f"output_{side}")) is not None}
    resolved_paths = {Path("-" if path in STANDARD_OUTPUT_PATHS else path).resolve() for path in paths.values()}
    if len(resolved_paths) < len(paths) and not all(path.is_char_device() for path in resolved_paths):
        raise InputError(f"--output-source and --output-target both name {paths['source']}. Give two files.")
    # One side that is filtered alone is no longer aligned with the other.
    has_all_sides = "target" in paths or arguments.target is None
    for side in paths:
        replaceable_inputs = [getattr(arguments, side)] if has_all_sides else []
        check_output_option(
            arguments, SEGMENT_OUTPUT_FORMATS, replaceable_inputs=replaceable_inputs, destination=f"output_{side}"
        )
    with ExitStack() as stack:
        group = stack.enter_context(OutputGroup()) if len(paths) > 1 else None
        writers = [stack.enter_context(open_segment_output(path, group=group)) for path in paths.values()]
        task = stack.enter_context(track_command(arguments, unit="pairs kept"))

        def write_rows(rows: Iterable[Sequence[str]]) -> None:
            for block in batched(rows, BLOCK_ROW_COUNT):
                task.advance_count(len(block))
                for index, write_segments in enumerate(writers):
                    write_segments([row[index] for row in block])
            for path in () if task.count else paths.values():
                if any(find_replaced_input(Path(path), name) for name in arguments.input_names):
                    raise InputError(
                        f"{path}: no pair is kept, so the input stays as it is. Give the output another name."
                    )

        yield write_rows
