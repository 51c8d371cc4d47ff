import json
import tracemalloc
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import warn_once
from hf_robust_mt.io.segments import iterate_aligned_segments, read_aligned_records, read_aligned_segments
from hf_robust_mt.io.transcripts import read_aligned_transcripts
from tests.io.test_subtitles import create_srt

ROW_TEMPLATES = {
    ".trn": ("", "{1} ({0})\n", ""),
    ":kaldi": ("", "{0} {1}\n", ""),
    ".tsv:text": ("text\tutt_id\n", "{1}\t{0}\n", ""),
    ".tsv:2": ("", "{0}\t{1}\n", ""),
    ".csv": ("ID,text\n", "{0},{1}\n", ""),
    ".jsonl": ("", '{{"id": "{0}", "text": "{1}"}}\n', ""),
    ".xml": ("<doc>", '<seg id="{0}">{1}</seg>', "</doc>"),
    ".ctm": ("", "{0} 1 0 1 {1}\n", ""),
}


@pytest.fixture
def write_rows(write_input):
    """Return the specification of a file with `ids`, in which the text of `u1` is `tu1`."""

    def write_file(name, suffix, ids):
        extension, separator, column = suffix.partition(":")
        if extension == ".parquet":
            pq.write_table(
                pa.table({"id": ids, "text": [f"t{item}" for item in ids]}), path := write_input(name + suffix, "")
            )
            return path
        header, row, footer = ROW_TEMPLATES[suffix]
        content = header + "".join(row.format(item, f"t{item}") for item in ids) + footer
        return write_input(name + extension, content) + separator + column

    return write_file


def read_pairs(*specifications):
    """Every function that pairs segments gives the same rows."""
    rows = list(iterate_aligned_segments(specifications))
    assert rows == read_aligned_transcripts(specifications)
    assert rows == [
        tuple(record.text for record in row) for row in zip(*read_aligned_records(specifications), strict=True)
    ]
    return rows


@pytest.mark.parametrize("suffix", [*ROW_TEMPLATES, ".parquet"])
@pytest.mark.parametrize("other_suffix", [".trn", ".ctm", ".jsonl"])
def test_ids_give_the_order_of_the_first_input(write_rows, suffix, other_suffix):
    first, other = write_rows("a", suffix, ["u2", "u3", "u1"]), write_rows("b", other_suffix, ["u1", "u2", "u3"])
    assert read_pairs(first, other) == [("tu2", "tu2"), ("tu3", "tu3"), ("tu1", "tu1")]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(orders=st.lists(st.permutations(range(12)), min_size=2, max_size=3), prefix_length=st.integers(0, 7))
def test_orders_may_diverge_in_any_block(write_rows, monkeypatch, orders, prefix_length):
    monkeypatch.setattr("hf_robust_mt.io.paired_blocks.BLOCK_ROW_COUNT", 2)
    orders = [list(dict.fromkeys([*range(prefix_length), *order])) for order in orders]
    paths = [write_rows(str(index), ".csv", order) for index, order in enumerate(orders)]
    assert read_pairs(*paths) == [(f"t{item}",) * len(orders) for item in orders[0]]


@pytest.mark.parametrize(
    ("suffix", "first_ids", "other_ids", "message"),
    [
        (".trn", ["u1", "u2"], ["u1"], r"a\.trn has the id 'u2', which \S+b\.trn lacks"),
        (".csv", [1, 2], [1, 2, 3], r"b\.csv has the id '3', which \S+a\.csv lacks"),
        (".csv", [0, 1, 2], [1, 2], "segment counts differ"),
        (".csv", [1, 2, 3], [1, 2, 4], "has the id '3'"),
        (".jsonl", ["x", "y", "x"], ["x", "x", "y"], r"a\.jsonl has the id 'x' more than once"),
        (":kaldi", ["u1", "u2"], ["v1", "v2"], "share no id"),
        (".ctm", ["u1", "u2"], ["u2", "u3"], "has the recording 'u3'"),
    ],
)
def test_unmatched_id_is_named(write_rows, suffix, first_ids, other_ids, message):
    with pytest.raises(InputError, match=message):
        read_aligned_segments([write_rows("a", suffix, first_ids), write_rows("b", suffix, other_ids)])


@pytest.mark.parametrize(
    ("first_ids", "other_ids", "expected_order"),
    [
        ([0, 1, 2], [1, 2, 3], [0, 1, 2]),
        (["en7", "en5"], ["de1", "de2"], [0, 1]),
        (["x", "x", "y"], ["x", "x", "y"], [0, 1, 2]),
        (["clips/A.wav", "clips/b.wav"], ["b", "a"], [1, 0]),
        (["007", "010"], [10, 7], [1, 0]),
    ],
)
def test_table_ids_may_be_counters_keys_or_paths(write_rows, first_ids, other_ids, expected_order):
    _, texts = read_aligned_segments([write_rows("a", ".csv", first_ids), write_rows("b", ".csv", other_ids)])
    assert texts == [f"t{other_ids[index]}" for index in expected_order]


@pytest.mark.parametrize("ids", [["A1", "A2"], ["1-a", "2-b"], ["a.wav", "b.wav"]])
def test_first_column_of_a_table_without_header_is_the_id(write_rows, ids):
    paths = write_rows("a", ".tsv:2", ids), write_rows("b", ".tsv:2", ids[::-1])
    assert read_pairs(*paths) == [(f"t{item}", f"t{item}") for item in ids]


def test_input_without_ids_is_ambiguous_only_beside_different_orders(write_rows, write_input):
    first, text = write_rows("a", ".trn", ["u1", "u2"]), write_input("text", "x\ny\n")
    assert read_pairs(text, first, write_rows("b", ".csv", ["u1", "u2"])) == [("x", "tu1", "tu1"), ("y", "tu2", "tu2")]
    with pytest.raises(InputError, match="text has none of their ids, so its order is ambiguous"):
        read_aligned_segments([text, first, write_rows("b", ".csv", ["u2", "u1"])])


@pytest.mark.parametrize("suffix", [".ctm", ".trn"])
def test_recording_that_a_ctm_file_lacks_is_empty(write_rows, suffix):
    paths = write_rows("a", ".ctm", ["u2"]), write_rows("b", suffix, ["u1", "u2"])
    assert read_pairs(*paths) == [("", "tu1"), ("tu2", "tu2")]


def create_xml(*documents):
    return "".join(
        f'<doc docid="{name}">' + "".join(f'<seg id="{item}">{name}{item}</seg>' for item in ids) + "</doc>"
        for name, ids in documents
    )


@pytest.mark.parametrize("ids", [[1, 2], [2, 1]])
def test_xml_is_matched_by_document_and_segment(write_input, ids):
    first = write_input("a.xml", create_xml(("x", [1, 2]), ("y", [1])))
    other = write_input("b.xml", create_xml(("y", [1]), ("x", ids)))
    assert read_pairs(first, other) == [("x1", "x1"), ("x2", "x2"), ("y1", "y1")]
    assert read_pairs(first, write_input("c.csv", "id,text\n1,a\n2,b\n3,c\n"))[2] == ("y1", "c")
    with pytest.raises(InputError, match="one segment per recording"):
        read_aligned_segments([first, write_input("d.ctm", "x 1 0 1 a\ny 1 0 1 b\n")])


def test_row_numbers_have_priority_over_a_moved_document_boundary(write_input, caplog):
    first = write_input("a.xml", create_xml(("x", [1, 2]), ("y", [3])))
    other = write_input("b.csv", "doc_id,id,text\nx,0,a\ny,1,b\ny,2,c\n")
    assert read_pairs(first, other) == [("x1", "a"), ("x2", "b"), ("y3", "c")]
    assert "where a document ends" in caplog.text
    with pytest.raises(InputError, match="has segment '2' of document 'x'"):
        read_pairs(first, write_input("c.xml", create_xml(("x", [1]), ("y", [1, 2]))))


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(0.3, 1.5), (2.4, 4.1), (4.2, 6)], "012"),
        ([(4, 6), (0, 2), (2, 4)], "120"),
        ([(3, 5), (5, 7), (7, 9)], "012"),
        ([(2, 4), (4, 6), (6, 8)], None),
        ([(0, 0.9), (1, 2), (2, 6)], None),
    ],
)
def test_cue_times_show_whether_subtitles_are_aligned(write_input, spans, expected):
    first = write_input("a.srt", create_srt([(0, 2, "a"), (2, 4, "b"), (4, 6, "c")]))
    other = write_input("b.srt", create_srt((*span, index) for index, span in enumerate(spans)))
    if expected is None:
        with pytest.raises(InputError, match="are not aligned"):
            read_pairs(first, other)
    else:
        assert read_pairs(first, other) == list(zip("abc", expected, strict=True))


def test_ctm_words_fall_into_stm_segments_by_their_middle(write_input):
    stm = """;; comment
    a A ann 1 2 one
    a A ann 3 4 IGNORE_TIME_SEGMENT_IN_SCORING
    a A ann 5 6 <o, f0, female> { four / for / @ } you
    a B bob 0 1 <unk> two
    """
    words = [(0.1, "early"), (1.7, "one"), (1.9, "ignored"), (3.5, "ignored"), (4.5, "for"), (9, "late")]
    ctm = write_input("a.ctm", "".join(f"a A {start} 0.4 {word}\n" for start, word in words))
    assert read_pairs(ctm, write_input("a.stm", stm)) == [
        ("early one", "one"),
        ("for late", "for you"),
        ("", "<unk> two"),
    ]
    with pytest.raises(InputError, match="has the recording 'b'"):
        read_pairs(write_input("b.ctm", "b A 0 1 x\n"), write_input("a.stm", stm))


def test_ctm_alternation_is_the_alternative_that_agrees(run_main):
    rows = ["0 1 we", "* * <ALT_BEGIN>", "1 1 are", "* * <ALT>", "1 1 were", "* * <ALT>", "* * @", "* * <ALT_END>"]
    files = {"a.ctm": "".join(f"r 1 {row}\n" for row in rows), "b.ctm": "r 1 0 1 we\nr 1 1 1 were\n", "c": "we\n"}
    assert run_main("rover a.ctm --format text", files) == "we are\n"
    assert run_main("rover a.ctm b.ctm --format text") == "we were\n"
    assert read_pairs("b.ctm", "a.ctm") == [("we were", "we were")]
    assert read_pairs("c", "a.ctm") == [("we", "we")]
    assert "has no end" in run_main("rover a.ctm", {"a.ctm": "r 1 * * <ALT_BEGIN>\n"}, status=2)


@pytest.mark.parametrize(
    "ids",
    [("utt1", "utt2"), ("19-198-0000", "19-198-0001"), ("ann_a", "bob_b"), ("73120944", "91844107"), ("1\t", "2\t")],
)
@pytest.mark.parametrize("step", [1, -1])
def test_kaldi_text_is_refused_until_it_is_named(run_main, ids, step):
    lines = [f"{ids[0]} good day\n", f"{ids[1]} see you\n"]
    files = {"a": "".join(lines[::step]).replace("day", "way"), "b": "".join(lines)}
    error = run_main("wer --hypothesis a --reference b", files, status=2)
    assert "the lines start with ids" in error
    assert "'a:kaldi'" in error
    assert json.loads(run_main("wer --hypothesis a:kaldi --reference b:kaldi --json"))["wer"] == 25


def test_reordered_numbers_are_ids(run_main):
    files = {"a": "2 see you\n1 good day\n", "b": "1 good day\n2 see you\n"}
    assert "start with ids" in run_main("wer --hypothesis a --reference b", files, status=2)


def test_shuffled_numbers_are_ids_beyond_the_sampled_lines(run_main):
    lines = [f"{number} good day\n" for number in range(300)]
    files = {"a": "".join(reversed(lines)), "b": "".join(lines)}
    assert "start with ids" in run_main("wer --hypothesis a --reference b", files, status=2)


def test_numbers_in_the_same_order_give_a_warning(write_input, caplog):
    path = write_input("a", "".join(f"{number} good day\n" for number in range(10)))
    assert read_pairs(path, path)[0] == ("0 good day", "0 good day")
    assert "a:kaldi" in caplog.text


def test_trn_ids_are_not_words(run_main):
    files = {"a.trn": "so long (u2)\nbad night (u1)\n", "b.trn": "good day (u1)\nsee you (u2)\n"}
    assert json.loads(run_main("wer --hypothesis a.trn --reference b.trn --json", files))["wer"] == 100
    assert run_main("resegment --hypothesis a.trn --reference b.trn") == "bad night\nso long\n"


@pytest.mark.parametrize("other_ids", [range(5000), range(1, 5001), range(10_000, 15_000)])
def test_memory_is_constant_while_the_orders_agree(write_rows, monkeypatch, other_ids):
    monkeypatch.setattr("hf_robust_mt.io.paired_blocks.BLOCK_ROW_COUNT", 64)
    monkeypatch.setattr("hf_robust_mt.io.lines.BLOCK_BYTE_COUNT", 4096)
    monkeypatch.setattr("hf_robust_mt.io.diagnostics.logger.disabled", True)
    paths = [write_rows("a", ".tsv:text", range(5000)), write_rows("b", ".tsv:text", other_ids)]
    tracemalloc.start()
    try:
        assert all(
            row == (f"t{index}", f"t{other_ids[index]}") for index, row in enumerate(iterate_aligned_segments(paths))
        )
        assert tracemalloc.get_traced_memory()[1] < 1_300_000  # All the rows take twice as much.
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_id_column_may_have_any_name(run_main, name):
    rows = [{"Utterance": "utt2", "Transcript": "see you"}, {"Utterance": "utt1", "Transcript": "good evening"}]
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    files = {
        "a.csv": "Utterance,Transcript\nutt2,see you\nutt1,good evening\n",
        "a.jsonl": "\n".join(map(json.dumps, rows)),
        "text": "utt1 good evening\nutt2 see you\n",
    }
    run_main(f"rover {name}:Transcript text:kaldi --output combined.kaldi", files)
    assert Path("combined.kaldi").read_text() == "utt2 see you\nutt1 good evening\n"
    assert json.loads(run_main("wer --hypothesis combined.kaldi --reference text:kaldi --json"))["wer"] == 0


@pytest.mark.parametrize("command", ["wer", "evaluate"])
def test_score_of_reordered_lines_has_a_warning(run_main, caplog, command):
    lines = [" ".join(word + "x" * index for word in ("we", "walk", "home", "now")) + "\n" for index in range(4)]
    run_main(f"{command} --hypothesis a --reference a", {"a": "".join(lines), "b": "".join(reversed(lines))})
    assert "not aligned" not in caplog.text
    warn_once.cache_clear()
    run_main(f"{command} --hypothesis b --reference a")
    assert "b and a are not aligned" in caplog.text
