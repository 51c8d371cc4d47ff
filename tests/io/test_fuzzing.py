"""Each mutation of a valid file gives a result or one input error. `FUZZ_CASE_COUNT` sets the cases per format."""

import os
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_robust_mt.cli.main import main
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.lattices import iterate_lattice_batches
from hf_robust_mt.lattices.lattice import find_best_paths

SAMPLES = Path(__file__).parents[1] / "formats" / "version-1"
CASE_COUNT = int(os.environ.get("FUZZ_CASE_COUNT", "60"))
FRAGMENTS = [
    *"()[]{},:;'\"\\|=-. \t\r\n\0\ufeff\u2028²١09e",
    *("|||", "1e999", "-1e999", "nan", "9" * 5000, "null", "true", "[]", '""', "\\ud800", "<s>", "-->", "\n\n"),
]
EDITS = st.lists(
    st.tuples(st.integers(0, 10**6), st.integers(0, 12), st.sampled_from(["", *FRAGMENTS])), min_size=1, max_size=3
)
# The file name, a valid content and a command that reads it.
FORMATS = {
    "ctm": ("a.ctm", ";; x\nr A 0.5 0.25 red 0.9\nr A 1 2 dog.\ns B 0 1 好\n", "rover a.ctm a.ctm"),
    "nbest": (
        "a",
        "0 ||| a b ||| x= 1 2 y=3 ||| -1\n0 ||| a ||| x= 0 ||| -2\n1 |||  ||| ||| 0\n",
        "score --n-best-list a",
    ),
    "nbest-vote": ("a", "0 ||| a b ||| x= 1 ||| -1\n0 ||| a ||| x= 0 ||| -2\n", "rover a"),
    "arpa": ("a", (SAMPLES / "ngram/model.arpa").read_text(), "score --input text --feature lm=a"),
    "profile": (
        "a.json",
        "".join((SAMPLES / "profile.json").read_text().split("\n ")),
        "noise --input text --noise a.json",
    ),
    "weights": ("a", '{"version": 1, "weights": {"total": 1.5, "x": 0}}', "rerank --n-best-list list --weights a"),
    "lexicon": ("a", 'red,"rot, x"\n北京,Beijing\n', "fix-unknown --input text --lexicon a"),
    "csv": ("a.csv", 'id,text\n1,"a, b"\n2,c\n', "wer --hypothesis a.csv:text --reference a.csv:2"),
    "jsonl": ("a.jsonl", '{"a": {"b": "x"}}\n{"a": {"b": 1}}\n', "wer --hypothesis a.jsonl:a.b --reference a.jsonl"),
    "srt": ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n<i>a</i>\n\n", "wer --hypothesis a.srt --reference a.srt"),
    **{
        name: (name, text, f"wer --hypothesis {name}{suffix} --reference {reference or name + suffix}")
        for name, suffix, reference, text in [
            ("a.tsv", ":text", "table:1.tsv", 'id\tstart\tend\ttext\n1\t0.5\t0:02\t"a ""b""\nc"\n'),
            ("a.json", "", "", '{"segments": [\n{"id": 0, "offsets": {"from": 1, "to": 2}, "text": "a"}]}'),
            ("a.vtt", "", "", "WEBVTT\n\n00:01.000 --> 00:02.000\na\n\n00:02.000 --> 00:02.010\na\n \n"),
            ("a.ass", "", "", "[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,,,0,0,0,,{\\p1}m{\\p0}a\\Nb\n"),
            ("a.tmx", ":en", "", '<tmx><tu tuid="1"><tuv xml:lang="en-US"><seg>a<ph>b</ph></seg></tuv></tu></tmx>'),
            ("a.stm", "", "words.ctm", "r 1 s 0 1.5 <o> a { b / @ }\nr 1 s 2 3 IGNORE_TIME_SEGMENT_IN_SCORING\n"),
            ("a.trn", "", "words.ctm", "a { b / { c / @ } d } (r)\n"),
            ("b.ctm", "", "words.ctm", "r 1 * * <ALT_BEGIN>\nr 1 0 1 a\nr 1 * * <ALT>\nr 1 * * <ALT_END>\n"),
            ("a.txt", ":kaldi", "words.ctm", "r a b\nutt2 c\n"),
        ]
    },
    "xml": (
        "a.xml",
        '<mteval><doc docid="d"><seg id="1">a &amp; b</seg></doc></mteval>',
        "resegment --hypothesis text --reference a.xml",
    ),
}
fuzz_settings = settings(max_examples=CASE_COUNT, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def write_inputs(run_main):
    Path("text").write_text("Red dog.\nRot hund.\n")
    Path("list").write_text("0 ||| a ||| x= 1 ||| -1\n")
    Path("words.ctm").write_text("r 1 0 1 a\n")
    Path("table:1.tsv").write_text("id\ttext\n1\ta\n")


def apply_edits(text, edits):
    for position, length, fragment in edits:
        start = position % (len(text) + 1)
        text = text[:start] + fragment + text[start + length :]
    return text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("format_name", FORMATS)
@fuzz_settings
@given(edits=EDITS)
def test_mutated_file(format_name, edits):
    name, text, command_line = FORMATS[format_name]
    Path(name).write_text(apply_edits(text, edits), encoding="utf-8")
    assert main(command_line.split()) in (0, 2)


@fuzz_settings
@given(edits=EDITS)
def test_mutated_lattice(edits):
    Path("a").write_text(
        apply_edits("((('a', -0.1, 1), (\"b's\", -2e-1, 2),), (('c', 0, 1),),)\n()\n", edits), encoding="utf-8"
    )
    with suppress(InputError):
        for batch in iterate_lattice_batches("a", max_lattice_count=10):
            assert all(find_best_paths(lattice, 3) for lattice in batch)


@fuzz_settings
@given(edits=st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=3))
def test_mutated_parquet_file(edits):
    rows = [{"id": number, "start": 0.5, "translation": {"en": "red dog"}} for number in range(2)]
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet", compression="none")
    content = bytearray(Path("a.parquet").read_bytes())
    for position, value in edits:
        content[position % len(content)] = value
    Path("a.parquet").write_bytes(content)
    assert main(["wer", "--hypothesis=a.parquet", "--reference=text"]) in (0, 2)


@fuzz_settings
@given(edits=EDITS)
def test_mutated_specification(edits):
    assert main(["wer", f"--hypothesis={apply_edits('table:1.tsv:text', edits)}", "--reference=table:1.tsv"]) in (0, 2)
