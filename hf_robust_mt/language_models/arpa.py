"""The ARPA text format of an n-gram model. Arrow's string kernels handle one block of rows at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.specification import open_binary_input, parse_specification, translate_read_errors
from hf_robust_mt.language_models.ngram import MISSING_WORD_LOG_PROBABILITY, NgramTable, append_table
from hf_robust_mt.language_models.words import SPECIAL_WORDS

BLOCK_ROW_COUNT, MAX_WORKER_COUNT = 200_000, 8
HEADER_BYTE_COUNT = 64
# The name and the remedy of each other format of an n-gram model, by the first bytes of its file.
OTHER_FORMATS = {
    (b"mmap lm http://kheafield.com",): ("a KenLM binary model", "Use the file that 'build_binary' read"),
    (b"SRILM_BINARY",): ("an SRILM binary model", "Convert it with 'ngram -lm FILE -write-lm OUTPUT'"),
    (b"iARPA", b"qARPA", b"blmt", b"Qblmt"): ("in a format of IRSTLM", "Convert it with 'compile-lm --text=yes'"),
    (b"Trie Language Model", b"\x11\0\0\0Darpa"): ("a Sphinx binary model", "Convert it with 'sphinx_lm_convert'"),
    (b"\xd6\xfd\xb2\x7e",): ("an OpenFst binary model", "Use the file that 'arpa2fst' read"),
}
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
        with translate_read_errors(specification):
            header = stream.peek(HEADER_BYTE_COUNT).lstrip() if hasattr(stream, "peek") else b""
        for prefixes, (name, remedy) in OTHER_FORMATS.items():
            if header.startswith(prefixes):
                raise InputError(f"{path}: the file is {name}, and an ARPA file is expected. {remedy}.")
        reader = LineReader(stream, specification)
        reader.check_line_endings()
        lines = filter(None, (line.strip(" \t\r") for line in reader))
        try:
            return _parse_sections(lines)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{path}: not a valid ARPA file: {error}. Write or copy it again.") from error


def _parse_sections(lines: Iterator[str]) -> tuple[list[str], list[NgramTable]]:
    if not any(line.lower() == "\\data\\" for line in lines):
        raise ValueError("no line is '\\data\\'")
    row_counts = []
    while match := _COUNT_LINE.fullmatch(line := next(lines, "")):
        row_counts.append(int(match[2]))
    words, tables = pa.array([], pa.string()), list[NgramTable]()
    for order, row_count in enumerate(row_counts or [0], 1):
        if order > 1 and not any(row_counts[order - 1 :]) and line.lower() == "\\end\\":
            row_lines: Iterable[str] = ()  # An empty order needs no section.
            lines = iter([line])
        else:
            _check_marker(line, f"\\{order}-grams:")
            row_lines = islice(lines, row_count)
        blocks: Iterable[Rows] = (_parse_rows(block, order) for block in batched(row_lines, BLOCK_ROW_COUNT))
        if order == 1:
            words, blocks = _create_vocabulary(list(blocks))
        append_table(tables, [(_find_word_ids(block[0], words).reshape(-1, order), *block[1:]) for block in blocks])
        line = next(lines, "")
    _check_marker(line, "\\end\\")
    return [*SPECIAL_WORDS, *words[len(SPECIAL_WORDS) :].to_pylist()], tables


def _check_marker(line: str, marker: str) -> None:
    if not line:
        raise ValueError(f"it is truncated before '{marker}'")
    if line.lower() != marker:
        raise ValueError(f"expected '{marker}' after the rows that the header states, found {line[:60]!r}")


def _parse_rows(lines: Sequence[str], order: int) -> Rows:
    """Return the words (row_count * order,), the log-probabilities and the back-off weights."""
    rows = pc.ascii_split_whitespace(pa.array(lines))
    fields, offsets = rows.values, rows.offsets.to_numpy()
    has_backoff = np.diff(offsets) == order + 2
    if not (is_valid := has_backoff | (np.diff(offsets) == order + 1)).all():
        raise ValueError(
            f"expected a row of order {order} as the header states, found {lines[is_valid.argmin()][:60]!r}"
        )
    log_probabilities, backoffs = np.zeros((2, len(lines)), np.float32)
    log_probabilities[:] = fields.take(offsets[:-1]).cast(pa.float32()).to_numpy()
    backoffs[has_backoff] = fields.take(offsets[1:][has_backoff] - 1).cast(pa.float32()).to_numpy()
    if not ((log_probabilities < np.inf) & (backoffs < np.inf)).all():
        raise ValueError(f"a value of order {order} is NaN or infinite")
    words = fields.take((offsets[:-1, None] + np.arange(1, order + 1)).ravel())
    return words, log_probabilities.clip(MISSING_WORD_LOG_PROBABILITY), backoffs.clip(MISSING_WORD_LOG_PROBABILITY)


def _create_vocabulary(blocks: Sequence[Rows]) -> tuple[pa.Array, list[Rows]]:
    """Return the words as the file spells them, which can be `<UNK>`, and the unigrams with every special word."""
    file_words = dict.fromkeys(word for block in blocks for word in block[0].to_pylist())
    special_words = [
        word.upper() if word not in file_words and word.upper() in file_words else word for word in SPECIAL_WORDS
    ]
    missing_words = pa.array([word for word in special_words if word not in file_words], pa.string())
    log_probabilities = np.full(len(missing_words), MISSING_WORD_LOG_PROBABILITY, np.float32)
    words = pa.array(dict.fromkeys([*special_words, *file_words]).keys(), pa.string())
    return words, [*blocks, (missing_words, log_probabilities, np.zeros_like(log_probabilities))]


def _find_word_ids(row_words: pa.Array, words: pa.Array) -> NDArray[np.int32]:
    word_ids = pc.index_in(row_words, words)
    if word_ids.null_count:
        raise ValueError(f"the word {row_words.filter(word_ids.is_null())[0].as_py()[:60]!r} has no unigram")
    return word_ids.to_numpy()
