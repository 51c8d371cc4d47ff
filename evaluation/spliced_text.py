"""Text of any size for benchmarks, whose lines are distinct and keep the local statistics of a real corpus."""

import random
from collections.abc import Iterator, Sequence


def iterate_spliced_rows(rows: Sequence[Sequence[str]], row_count: int, *, seed: int = 0) -> Iterator[list[str]]:
    """Join the start of one random row to the end of another, at the same fraction on each side."""
    rng, word_rows = random.Random(seed), [[side.split() for side in row] for row in rows]
    for _ in range(row_count):
        (first, second), fraction = rng.choices(word_rows, k=2), rng.random()
        yield [
            " ".join(start[: int(fraction * len(start)) + 1] + end[int(fraction * len(end)) :])
            for start, end in zip(first, second, strict=True)
        ]
