import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import read_aligned_segments, read_segment_records, read_segments


@pytest.mark.parametrize(
    "rows",
    [
        [("null", "nichts"), ("NA", "None"), ("007", "1.50"), ("true", "NaN")],
        [("007", "1.50"), ("1e3", "2.0")],
        [('"wait', '"warte'), ("go on", "weiter"), ('a 5" nail', "ein Nagel")],
        [(" a ", ""), ("", "b")],
    ],
)
def test_tsv_cells_are_exactly_the_strings_written(write_input, caplog, rows):
    path = write_input("a.tsv", "".join(f"{source}\t{target}\n" for source, target in rows))
    assert list(zip(*read_aligned_segments([f"{path}:1", f"{path}:2"]), strict=True)) == rows
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.tsv", "id\tSource_Text \n1\tyes, sir\n2\tno\n", "source text"),
        ("a.tsv", "Source\tsource\nA\tyes, sir\nB\tno\n", "source"),
        ("a.tsv", "\nExport\t\n\nid\tsource\n1\tyes, sir\n\n2\tno\n \n", "source"),
        ("a.tsv", "\n1\tyes, sir\t\n\n2\tno\n\n", "2"),
        ("a.tsv", "source\tid\t\nyes, sir\t1\nno\t2\t\t\n", "source"),
        ("a.tsv", "id;source\n1;yes, sir\n2;no\n", "source"),
        ("a.csv", ',source\n0,"yes, sir"\n1,no', "source"),
        ("a.csv", 'id, source\n1, "yes, sir"\n2, no\n', "source"),
        ("a.csv", 'id,source\r\n1,"yes,\r\nsir"\r\n2,no\r\n', "source"),
        ("a.csv", "Export, final\n\nid;source\n1;yes, sir\n2;no\n", "source"),
        ("a.csv", "id\tsource\n1\tyes, sir\n2\tno\n", "source"),
        ("a.csv", "yes, sir;ja\nno;nein\n", "1"),
        ("a.csv", '"yes, sir",a;b\nno,c;d\n', "1"),
        ("a.csv", "sep=|\nyes, sir|ja\nno|nein\n", "1"),
    ],
)
def test_table_variants_give_the_same_segments(write_input, name, content, column):
    assert read_segments(f"{write_input(name, content)}:{column}") == ["yes, sir", "no"]


def test_single_column_is_the_default_and_keeps_blank_lines(write_input):
    assert read_segments(write_input("a.tsv", "\nyes\n\nno\n")) == ["", "yes", "", "no"]
    assert read_segments(write_input("a.csv", 'text\n"a, b"\n\nc\n') + ":text") == ["a, b", "", "c"]


@pytest.mark.parametrize(
    ("content", "expected", "warning"),
    [
        ("source\ttarget\na\tb\n", ["source", "a"], "If it is a header, select the column by name"),
        ("a\tb\n\t\nc\td\n", ["a", "", "c"], "a.tsv:2: the row '', '' is an empty segment"),
        ('a\tb\n"Go."\tc\nd\te\n', ["a", '"Go."', "d"], "quotes around cells are read as text"),
        ("a,b\n", ["a,b"], "read as one column"),
    ],
)
def test_ambiguous_tsv_gives_a_warning(write_input, caplog, content, expected, warning):
    assert read_segments(write_input("a.tsv", content) + ":1") == expected
    assert warning in caplog.text


@pytest.mark.parametrize(("row", "has_warning"), [("Total,2.5,", True), (",s,", True), ("u2,1,", False)])
def test_row_of_totals_or_units_gives_a_warning(write_input, caplog, row, has_warning):
    assert read_segments(write_input("a.csv", f"id,duration,text\nu1,2.5,yes\n{row}\n") + ":text") == ["yes", ""]
    assert ("a.csv:3: the row" in caplog.text) == has_warning


@pytest.mark.parametrize(
    ("name", "content", "column_suffix", "message"),
    [
        ("a.tsv", "source\ttarget\n", "", r"has 2 columns \('source', 'target'\)\. Select one"),
        ("a.tsv", "yes\tja\nsource\tQuelle\n", ":source", "no column is named 'source'.*'yes', 'ja'"),
        ("a.tsv", "text\ttext\n", ":text", "2 columns are named 'text'"),
        ("a.tsv", "a\tb\n", ":0", "Use a number from 1 to 2"),
        ("a.tsv", "a\tb\n", ":3", "Use a number from 1 to 2"),
        ("a.tsv", "a\tb\nc d\n", ":1", r"a\.tsv:2: expected 2 cells as in the first row, found 1"),
        ("a.csv", 'x,y\n"a\nb",c\nyes, sir,ja\n', ":x", r"a\.csv:4: expected 2 cells as in the first row, found 3"),
        ("a.csv", 'x,y\n"wait,a\nb,c\n', ":x", r"a\.csv:2: the row is not valid CSV"),
        ("a.csv", "a, b;c\nd, e;f\n", ":1", "the delimiter is ambiguous"),
    ],
)
def test_invalid_table_names_the_cause(write_input, name, content, column_suffix, message):
    with pytest.raises(InputError, match=message):
        read_segments(write_input(name, content) + column_suffix)


def test_csv_cell_may_exceed_the_default_limit_of_the_csv_module(write_input):
    assert read_segments(write_input("a.csv", "1," + "a" * 200_000) + ":2") == ["a" * 200_000]


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(*[st.text('aé ,;"\t\n\r')] * 2)), delimiter=st.sampled_from(",;\t"))
def test_csv_writer_output_round_trips(write_input, rows, delimiter):
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("source", "target"), *rows])
    expected = [target.replace("\r\n", " ").replace("\n", " ") for _, target in rows]
    assert read_segments(write_input("a.csv", content.getvalue()) + ":target") == expected


def test_tatoeba_pairs_align(data_directory):
    path = data_directory / "tatoeba" / "en-zh.tsv"
    sources, targets = read_aligned_segments([f"{path}:1", f"{path}:2"])
    assert len(sources) == len(targets) == 24_818


def test_table_with_carriage_return_endings_is_an_error(run_main):
    error = run_main("wer --hypothesis a.csv:text --reference a.csv:text", {"a.csv": "text,id\ra,1\r"}, status=2)
    assert "the lines end with CR" in error


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('es\ten\n"Dijo ""sí"""\t"He said ""yes"", ok"\n', ['Dijo "sí"']),
        ('es\ten\r\n"uno\ndos"\tone\r\n"a\tb"\ttab\r\n', ["uno dos", "a\tb"]),
        ('es\ten\n"a\tb"\ttab\n', ["a\tb"]),
        ('"es"\t"n"\n"Hola."\t1\n', ["Hola."]),
        ('es\ten\n"sí, señor"\tyes\nno\tno\n', ["sí, señor", "no"]),
        ('es\ten\r\n"Sí, señor."\tYes.\r\n'.encode("utf-16"), ["Sí, señor."]),
        ("es\ten\n" + "a\tb\n" * 2000 + '"5"" x"\tc\n', ["a"] * 2000 + ['5" x']),
        ('es\ten\n"Sí, señor."\t"Yes, sir."\n"No."\t"No."\n', ['"Sí, señor."', '"No."']),
        ('es\ten\n"Ven.""Ya."\tb\n"Mira," dijo.\tc\n', ['"Ven.""Ya."', '"Mira," dijo.']),
        ('es\ten\n"Ven\tCome\naquí."\there.\n', ['"Ven', 'aquí."']),
    ],
    ids=range(10),
)
def test_tsv_quotes_are_text_unless_a_spreadsheet_wrote_them(write_input, content, expected):
    assert read_segments(write_input("a.txt", content) + ":es") == expected


@pytest.mark.parametrize(
    ("name", "content", "segment_id"),
    [
        ("a.tsv", "start\tend\ttext\n1500\t62000\tyes\n", None),
        ("a.csv", "Utt ID,Start time,End time,Text\nu7,1.5,62,yes\n", "u7"),
        ("a.csv", "audio_file,start,duration,text\na.wav,1.5,60.5,yes\n", "a.wav"),
        ("a.json", '[{"text": "yes", "start": 1.5, "duration": 60.5}]', None),
        ("a.csv", "id;start;end;speaker;text\n7;1,5;0:01:02;Ann;yes\n", "7"),
    ],
)
def test_ids_and_times_are_read_beside_the_only_text_column(write_input, name, content, segment_id):
    assert read_segment_records(write_input(name, content)) == [SegmentRecord("yes", None, None, segment_id, 1.5, 62)]
