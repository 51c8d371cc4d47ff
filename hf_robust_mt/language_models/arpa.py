"""The ARPA text format of an n-gram model. Arrow's string kernels handle one block of rows at a time."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.specification import open_binary_input, parse_specification
from hf_robust_mt.language_models.ngram import MISSING_INDEX, NgramTable, find_keys
from hf_robust_mt.language_models.words import SPECIAL_WORDS

BLOCK_ROW_COUNT, MAX_WORKER_COUNT = 200_000, 8
MISSING_WORD_LOG_PROBABILITY = -100.0  # For a special word that the file lacks, as in KenLM.
_COUNT_LINE = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,18})", re.IGNORECASE)

type Rows = tuple[pa.Array, NDArray[np.float32], NDArray[np.float32]]


def write_arpa(path: Path, words: Sequence[str], tables: Sequence[NgramTable]) -> None:
    word_array = pa.array(words, pa.large_string())
    with path.open("wb") as file, ThreadPoolExecutor() as executor:
        file.write(b"\\data\\\n")
        file.writelines(b"ngram %d=%d\n" % (order, len(table.keys)) for order, table in enumerate(tables, 1))
        for order, table in enumerate(tables, 1):
            file.write(b"\n\\%d-grams:" % order)
            blocks = [slice(start, start + BLOCK_ROW_COUNT) for start in range(0, len(table.keys), BLOCK_ROW_COUNT)]
            format_block = partial(_format_rows, word_array, tables[:order])
            for group in batched(blocks, min(pa.cpu_count(), MAX_WORKER_COUNT)):
                file.writelines(executor.map(format_block, group))
            file.write(b"\n")
        file.write(b"\n\\end\\\n")


def _format_rows(words: pa.Array, tables: Sequence[NgramTable], rows: slice) -> pa.Buffer:
    """Return the rows of the last table, each after a line break."""
    indices, word_columns = np.arange(*rows.indices(len(tables[-1].keys))), []
    for table in reversed(tables):
        indices, word_ids = np.divmod(table.keys[indices], len(words))
        word_columns += [words.take(word_ids), " "]
    fields = ["\n", tables[-1].log_probabilities[rows], "\t", *word_columns[-2::-1]]
    fields += ["\t", tables[-1].backoffs[rows]] if len(tables[-1].backoffs) else []
    lines = pc.binary_join_element_wise(*(pc.cast(field, pa.large_string()) for field in [*fields, ""]))
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def read_arpa(path: str) -> tuple[list[str], list[NgramTable]]:
    specification = parse_specification(path)
    with open_binary_input(specification) as stream:
        lines = filter(None, (line.strip(" \t") for line in LineReader(stream, specification)))
        try:
            return _parse_sections(lines)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{path}: not a valid ARPA file: {error}. Write it again.") from error


def _parse_sections(lines: Iterator[str]) -> tuple[list[str], list[NgramTable]]:
    if not any(line.lower() == "\\data\\" for line in lines):
        raise ValueError("no line is '\\data\\'")
    row_counts = []
    while match := _COUNT_LINE.fullmatch(line := next(lines, "")):
        row_counts.append(int(match[2]))
    words, tables = pa.array([], pa.string()), list[NgramTable]()
    for order, row_count in enumerate(row_counts or [0], 1):
        if line.lower() != f"\\{order}-grams:":
            raise ValueError(f"expected '\\{order}-grams:' as the header states, found {line[:60]!r}")
        blocks = (_parse_rows(block, order) for block in batched(islice(lines, row_count), BLOCK_ROW_COUNT))
        if order == 1:
            words, table = _create_unigram_table(list(blocks))
        else:
            table = _create_table([(_compute_keys(block[0], words, tables), *block[1:]) for block in blocks])
        tables.append(table)
        line = next(lines, "")
    if line.lower() != "\\end\\":
        raise ValueError(f"expected '\\end\\' after the rows that the header states, found {line[:60]!r}")
    return words.to_pylist(), tables


def _parse_rows(lines: Sequence[str], order: int) -> Rows:
    """Return the words (row_count * order,), the log-probabilities and the back-off weights."""
    rows = pc.ascii_split_whitespace(pa.array(lines))
    fields, offsets = rows.values, rows.offsets.to_numpy()
    has_backoff = np.diff(offsets) == order + 2
    if not (is_valid := has_backoff | (np.diff(offsets) == order + 1)).all():
        raise ValueError(f"{lines[is_valid.argmin()][:60]!r} is not a row of order {order}")
    log_probabilities, backoffs = np.zeros((2, len(lines)), np.float32)
    log_probabilities[:] = fields.take(offsets[:-1]).cast(pa.float32()).to_numpy()
    backoffs[has_backoff] = fields.take(offsets[1:][has_backoff] - 1).cast(pa.float32()).to_numpy()
    if not ((log_probabilities < np.inf) & (backoffs < np.inf)).all():
        raise ValueError(f"a value of order {order} is NaN or infinite")
    words = fields.take((offsets[:-1, None] + np.arange(1, order + 1)).ravel())
    return words, log_probabilities.clip(MISSING_WORD_LOG_PROBABILITY), backoffs.clip(MISSING_WORD_LOG_PROBABILITY)


def _create_unigram_table(blocks: Sequence[Rows]) -> tuple[pa.Array, NgramTable]:
    file_words = [word for block in blocks for word in block[0].to_pylist()]
    words = pa.array(dict.fromkeys([*SPECIAL_WORDS, *file_words]).keys(), pa.string())
    missing_words = pa.array([word for word in SPECIAL_WORDS if word not in file_words], pa.string())
    defaults = (np.full(len(missing_words), value, np.float32) for value in (MISSING_WORD_LOG_PROBABILITY, 0))
    rows = [(_compute_keys(block[0], words, []), *block[1:]) for block in [*blocks, (missing_words, *defaults)]]
    return words, _create_table(rows)


def _compute_keys(row_words: pa.Array, words: pa.Array, tables: Sequence[NgramTable]) -> NDArray[np.int64]:
    word_ids = pc.index_in(row_words, words)
    if word_ids.null_count:
        raise ValueError(f"the word {row_words.filter(word_ids.is_null())[0].as_py()[:60]!r} has no unigram")
    keys, *columns = word_ids.to_numpy().astype(np.int64).reshape(-1, len(tables) + 1).T
    for table, column in zip(tables, columns, strict=True):
        if ((indices := find_keys(table.keys, keys)) == MISSING_INDEX).any():
            raise ValueError(f"an n-gram of order {len(tables) + 1} starts with words that have no row")
        keys = indices * len(words) + column
    return keys


def _create_table(blocks: Sequence[tuple[NDArray[Any], ...]]) -> NgramTable:
    empty_block = np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.float32)
    keys, log_probabilities, backoffs = map(np.concatenate, zip(empty_block, *blocks, strict=True))
    ranking = np.argsort(keys)
    if not np.diff(keys := keys[ranking]).all():
        raise ValueError("an n-gram has two rows")
    return NgramTable(keys, log_probabilities[ranking], backoffs[ranking])
