import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_segment_records


def test_words_are_grouped_by_recording_and_channel_in_time_order(write_input):
    content = ";; comment\ntalk 1 10.0 0.2 left 0.9\ncall A 0 1 hello NA lex\n\ncall\tB  0 1 hi\ntalk 1 9.5 0.2 turn\n"
    records = read_segment_records(write_input("a.ctm", content))
    assert [(record.text, record.document_id, record.start, record.end) for record in records] == [
        ("turn left", "talk", 9.5, 10.2),
        ("hello", "call:A", 0, 1),
        ("hi", "call:B", 0, 1),
    ]


@pytest.mark.parametrize("row", ["talk 1 0.5 0.2", "talk 1 0,5 0,2 a", "talk 1 nan 0.2 a", "talk 1 0.5 0.2 New York"])
def test_invalid_row_names_the_line(write_input, row):
    with pytest.raises(InputError, match=r"a\.ctm:2: .* is not a CTM row"):
        read_segment_records(write_input("a.ctm", f"talk 1 0 0.2 a\n{row}\n"))


def test_nist_sample_has_six_recordings(data_directory):
    records = read_segment_records(f"{data_directory}/sctk/rover/sys1.ctm")
    assert [len(record.text.split()) for record in records] == [51, 51, 55, 54, 54, 49]
