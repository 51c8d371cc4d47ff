"""An output has the format that its name says, or is refused before any work."""

import json
from pathlib import Path

import pysubs2
import pytest

from hf_robust_mt.io.segments import read_segments

FILES = {
    "a.txt": "uno\n",
    "a.ctm": "r 1 0 1 uno\n",
    "two.stm": "r1 A s1 1.0 3.0 uno\nr2 A s2 0.5 2.0 dos\n",
    "a.nbest": "0 ||| uno ||| -1\n",
    "lexicon.tsv": "uno\tone\n",
    "cues.srt": f"1\n00:00:01,000 --> 00:00:02,500\nuno\n\n2\n00:00:03,000 --> 00:00:20,000\n{'uno tres ' * 6}\n",
}


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("translate --model missing --input a.txt --output x.srt", "SRT needs times"),
        ("translate --model missing --input a.txt --output x.nbest", "means an n-best list"),
        ("translate --model missing --input cues.srt --n-best 2 --output x.srt", "Use .nbest"),
        ("fix-unknown --input a.txt --lexicon lexicon.tsv --output x.srt", "SRT needs times"),
        ("fix-unknown --input a.txt --lexicon lexicon.tsv --output x.trn", "TRN needs segment ids"),
        ("punctuate --model missing --input a.ctm --output x.srt", "no sentence times"),
        ("translate --model missing --input two.stm --output x.vtt", "two.stm has 2"),
        ("rover a.txt a.txt --output x.SRT.gz", "SRT needs times"),
        ("rover a.ctm a.ctm --format text --output x.ctm", "means CTM"),
        ("clean --source a.txt --target a.txt --output-source x.csv --output-target x.en", "means CSV"),
        ("noise --input a.txt --output x.xlsx", "means a spreadsheet"),
        ("tune --n-best-list a.nbest --reference a.txt --output x.yaml", "Use .json"),
        ("transcribe a.wav --model missing --format srt --output x.vtt", "Use .srt"),
        ("report --hypothesis a=a.txt --asr a.txt --transcript a.txt --reference a.txt --output x.pdf", "Use .html"),
    ],
)
def test_other_format_is_refused(run_main, command_line, expected):
    assert expected in run_main(command_line, FILES, status=2)
    assert {path.name for path in Path().iterdir()} == FILES.keys()


@pytest.mark.parametrize("name", ["x.srt", "x.vtt", "x.ass"])
def test_subtitles_keep_their_cues(run_main, name):
    run_main(f"fix-unknown --input cues.srt --lexicon lexicon.tsv --output {name}", FILES)
    subtitles = pysubs2.load(name)
    assert subtitles.format == name[2:]
    line = "one tres one tres one tres"
    assert [(cue.start, cue.end, cue.plaintext) for cue in subtitles] == [
        (1000, 2500, "one"),
        (3000, 20000, f"{line}\n{line}"),
    ]


def test_overlapping_segments_keep_their_times(run_main):
    rows = "r A s1 1.0 3.0 uno\nr A s1 4.0 6.0 dos\nr B s2 1.0 2.5 tres\nr B s2 4.1 5.5 cuatro\n"
    run_main("fix-unknown --input a.stm --lexicon lexicon.tsv --output x.srt", FILES | {"a.stm": rows})
    cues = [(cue.start, cue.end, cue.text) for cue in pysubs2.load("x.srt")]
    assert cues == [(1000, 3000, "one"), (1000, 2500, "tres"), (4000, 6000, "dos"), (4100, 5500, "cuatro")]


def test_translation_of_subtitles_is_subtitles(run_main, model_directory):
    cue = "1\n00:00:01,000 --> 00:00:02,500\n{}\n\n"
    run_main(f"translate --model {model_directory} --input a.srt --output b.srt", {"a.srt": cue.format("Red dog?")})
    assert Path("b.srt").read_text() == cue.format("Rot hund?")


def test_json_has_the_ids_and_times_of_the_input(run_main):
    run_main("fix-unknown --input cues.srt --lexicon lexicon.tsv --output x.json", FILES)
    row = json.loads(Path("x.json").read_text())["segments"][0]
    assert (row["start"], row["end"], row["text"]) == (1.0, 2.5, "one")
    run_main("fix-unknown --input a.trn --lexicon lexicon.tsv --output x.trn", {"a.trn": "uno dos (talk-1)\n"})
    assert Path("x.trn").read_text() == "one dos (talk-1)\n"
    run_main("rerank --n-best-list a.nbest --output x.jsonl")
    assert Path("x.jsonl").read_text() == '{"text": "uno"}\n'


@pytest.mark.parametrize(("name", "header"), [("x.xz", b"\xfd7zXZ"), ("x.bz2", b"BZh"), ("x.zst", b"\x28\xb5")])
def test_compression_follows_the_extension(run_main, name, header):
    run_main(f"fix-unknown --input a.txt --lexicon lexicon.tsv --output {name}", FILES)
    assert Path(name).read_bytes().startswith(header)
    assert read_segments(name) == ["one"]
    Path(name).write_bytes(Path(name).read_bytes()[:-3])
    assert "truncated or corrupt" in run_main(f"noise --input {name}", status=2)
