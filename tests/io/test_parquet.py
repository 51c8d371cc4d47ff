import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_segments

COLUMNS = {
    "id": [7, 8],
    "source": ["red\rfox\r\nand\u2028owl", None],
    "translation": [{"en": "yes", "de": "ja"}, None],
    "speaker": pa.array(["A", "B"]).dictionary_encode(),
    "tokens": [["a"], []],
    "latin1": [b"ok", b"caf\xe9"],
}


def serialize_columns(columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, row_group_size=1)
    return content.getvalue()


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("Source", ["red\rfox and\u2028owl", ""]),
        ("translation.de", ["ja", ""]),
        ("speaker", ["A", "B"]),
        ("1", ["7", "8"]),
    ],
)
def test_column_is_read_as_text(write_input, column, expected):
    content = serialize_columns(COLUMNS)
    assert read_segments(f"{write_input('a.parquet', content)}:{column}") == expected
    assert read_segments(f"{write_input('a.parquet.gz', gzip.compress(content))}:{column}") == expected


def test_only_text_column_is_the_default(write_input):
    assert read_segments(write_input("a.parquet", serialize_columns({"id": [1], "text": ["yes"]}))) == ["yes"]


@pytest.mark.parametrize(
    ("column_suffix", "message"),
    [
        ("", "3 text columns"),
        (":translation", "Use one of: 'id', 'source', 'translation.en'"),
        (":tokens", "Select a text column"),
        (":latin1", "not Parquet with UTF-8 text"),
    ],
)
def test_invalid_column_names_the_cause(write_input, column_suffix, message):
    with pytest.raises(InputError, match=message):
        read_segments(write_input("a.parquet", serialize_columns(COLUMNS)) + column_suffix)


@pytest.mark.parametrize("byte_count", [0, 100, -1])
def test_truncated_file_is_an_error(write_input, byte_count):
    with pytest.raises(InputError, match=r"a\.parquet: the file is truncated"):
        read_segments(write_input("a.parquet", serialize_columns(COLUMNS)[:byte_count]) + ":source")


def test_cell_length_limit_is_16_mib(write_input):
    with pytest.raises(InputError, match="row 2 is longer than 16 MiB"):
        read_segments(write_input("a.parquet", serialize_columns({"text": ["ok", "a" * (2**24 + 1)]})))
