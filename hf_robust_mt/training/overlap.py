"""The warning that held-out sentences occur in the training set."""

from collections.abc import Iterable, Iterator

from hf_robust_mt.corpus.cleaning import create_match_key
from hf_robust_mt.io.diagnostics import warn_once

# A shorter line, such as "Thank you.", occurs in any corpus. UTF-8 bytes count a Han character as three letters.
MIN_KEY_BYTE_COUNT = 20
MIN_LONG_LINE_FRACTION, MIN_LINE_FRACTION = 0.01, 0.9
MAX_NORMALIZED_ROW_COUNT = 1_000_000  # A key takes longer than reading its row, so later rows must match exactly.


def warn_about_overlap[Row: tuple[str, ...]](
    rows: Iterable[Row], held_out_lines: Iterable[str], *, column_index: int, name: str
) -> Iterator[Row]:
    """Yield the training `rows`, and warn at their end if one column repeats `held_out_lines`, the input `name`.

    Memory is that of the held-out lines.
    """
    keys_by_line = {line: key for line in held_out_lines if (key := create_match_key(line))}
    keys, found_keys = set(keys_by_line.values()), set()
    for index, row in enumerate(rows):
        line = row[column_index]
        key = create_match_key(line) if index < MAX_NORMALIZED_ROW_COUNT else keys_by_line.get(line, "")
        if key in keys:
            found_keys.add(key)
        yield row
    long_keys = {key for key in keys if len(key.encode()) >= MIN_KEY_BYTE_COUNT}
    has_long_lines = len(long_keys & found_keys) > MIN_LONG_LINE_FRACTION * len(long_keys)
    if has_long_lines or len(found_keys) > MIN_LINE_FRACTION * len(keys):
        warn_once(
            f"{name}: {len(found_keys)} of its {len(keys)} distinct segments are in the training set, so its scores "
            "are too high. Remove them from the training set with 'robust-mt clean --exclude'."
        )
