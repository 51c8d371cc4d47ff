"""Blocks of bounded size from a stream of sequences."""

from collections.abc import Iterable, Iterator, Sized


def iterate_blocks[T: Sized](sequences: Iterable[T], *, min_total_length: int) -> Iterator[list[T]]:
    """Yield consecutive `sequences` as soon as their lengths sum to `min_total_length`, and then the remainder."""
    block, total_length = [], 0
    for sequence in sequences:
        block.append(sequence)
        if (total_length := total_length + len(sequence)) >= min_total_length:
            yield block
            block, total_length = [], 0
    if block:
        yield block
