import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_segment_records, read_segments

SRT_TIMING = "00:00:01,000 --> 00:00:02,000"
VTT_TIMING = "00:01.000 --> 00:02.000"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.srt", f"1\n{SRT_TIMING}\n<i>V&L</i>\n{{\\an8}}<unk>\n\n2\n{SRT_TIMING}\n\n3\n{SRT_TIMING}\n42\n"),
        ("a.srt", f"\n1\n{SRT_TIMING}\nV&L\n\n<unk>\n2\n{SRT_TIMING}\n3\n0:00:01.5-->0:00:02 X1:0\n42\n\n\n"),
        ("a.srt", f"{SRT_TIMING}\nV&L <unk>\n\n{SRT_TIMING}\n\n{SRT_TIMING}\n42"),
        (
            "a.vtt",
            "WEBVTT - title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n"
            f"intro\n{VTT_TIMING} align:start\n \n<v Ann>V&amp;L</v>\n<00:01.500><c.red>&lt;unk&gt;</c>\n\n"
            f"NOTE a\nb\n\nsecond\n{VTT_TIMING}\n\n{VTT_TIMING}\n42\n\nNOTE end\n",
        ),
    ],
)
def test_each_cue_is_one_segment(write_input, name, content):
    assert read_segments(write_input(name, content)) == ["V&L <unk>", "", "42"]


def test_cue_text_may_resemble_metadata(write_input):
    content = f"WEBVTT\n\n{VTT_TIMING}\nNOTE this\n{VTT_TIMING}\n10:30 - a --> b\n"
    assert read_segments(write_input("a.vtt", content)) == ["NOTE this", "10:30 - a --> b"]


@pytest.mark.parametrize(
    ("content", "line_number"),
    [
        ("plain text\n", 1),
        (f"1\n{SRT_TIMING}\na\n\n2\n00:00:03,000 -> 00:00:04,000\nb\n", 6),
        (f"1\n{SRT_TIMING}\na\n\n2\n00:00:03,000 -->", 6),
        (f"1\n{SRT_TIMING}\na\n\n2\n", 5),
    ],
)
def test_incomplete_cue_names_the_line(write_input, content, line_number):
    with pytest.raises(InputError, match=rf"a\.srt:{line_number}: .* does not start a complete cue"):
        read_segments(write_input("a.srt", content))


ASS_HEADER = "[Script Info]\nTitle: a\n\n[V4+ Styles]\nFormat: Name, Fontname\nStyle: Default,Arial\n\n[Events]\n"
TIMED_FILES = {
    "srt": "1\n00:00:01,500 --> 00:01:02,000\nyes, sir\n",
    "vtt": "WEBVTT Chapter one\n\nNOTE a\n\n00:01.500 --> 01:02.000 line:0\nyes, sir\n",
    "ass": f"{ASS_HEADER}Dialogue: 0,0:00:01.50,0:01:02.00,Default,,0,0,0,,yes, sir\n",
    "ssa": "[Events]\nFormat: Marked, End, Start, Text\nDialogue: Marked=0,0:01:02.00,0:00:01.50,yes, sir",
    "log": "[00:01.500 --> 01:02.000]  yes, sir\n",
}


def create_srt(cues):
    return "".join(f"00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n\n" for start, end, text in cues)


@pytest.mark.parametrize("extension", TIMED_FILES)
def test_content_selects_the_format_under_any_name(write_input, extension):
    names = [f"a.{extension}", "a.txt", "a", *["a.srt", "a.ass"] * (extension != "log")]
    for name in names:
        [record] = read_segment_records(write_input(name, TIMED_FILES[extension]))
        assert (record.text, record.start, record.end) == ("yes, sir", 1.5, 62), name


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (r"<s>Shut</s> the\hgate.\NLock it.", "Shut the gate. Lock it."),
        ('<FONT color="red">a</FONT><br/>b &amp; c', "a b & c"),
        ("a < b and c > d, <b or c> {sic}", "a < b and c > d, <b or c> {sic}"),
        ("from 00:00:01,000 to 00:00:02,000", "from 00:00:01,000 to 00:00:02,000"),
    ],
)
def test_only_markup_is_removed(write_input, markup, expected):
    assert read_segments(write_input("a.srt", create_srt([(1, 2, markup)]))) == [expected]


def test_ass_gives_the_visible_dialogue_in_time_order(write_input):
    events = [
        ("Dialogue", 5, r"{\pos(1,2)}{a note}a < b\Nc\hd {e"),
        ("Comment", 1, "hidden"),
        ("Dialogue", 2, r"{\an7\p1}m 0 0 l 9 9{\c&H0&}l 0 9"),
        *[("Dialogue", 3, r"{\p1}m 0 0 l 9 9{\p0}sign")] * 2,
    ]
    lines = (f"{kind}: 0,0:00:0{start}.00,0:00:09.00,Default,,0,0,0,,{text}\n" for kind, start, text in events)
    assert read_segments(write_input("a.ass", ASS_HEADER + "".join(lines))) == ["sign", "a < b c d {e"]


@pytest.mark.parametrize("line", ["Dial", "Dialogue: 0,0:00:01.00,0:00:0", "Dialogue: 0,x,0:00:02.00,,,0,0,0,,a"])
def test_incomplete_ass_event_names_the_line(write_input, line):
    with pytest.raises(InputError, match=r"a\.ass:9: .* is not a complete cue"):
        read_segments(write_input("a.ass", ASS_HEADER + line))


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (
            [
                *((0, 2, " \nshut<00:00:01.000><c> it</c>"), (2, 2.01, "shut it\n "), (2.01, 4, "shut it\nno")),
                *((4, 4.01, "no\n "), (4.01, 6, "no\nno"), (6, 8, "no\n "), (8, 9, " \nno<00:00:08.500><c> way</c>")),
            ],
            ["shut it", "no", "no", "no way"],
        ),
        ([(0, 1, "a b"), (1, 2, "a b\nc d"), (2, 3, "a b\nc d\ne"), (3, 4, "c d\ne\nf")], ["a b", "c d", "e", "f"]),
        ([(0, 1, "we"), (1, 2, "we go"), (2, 3, "we go home")], ["we", "go", "home"]),
        ([(0, 1, "<u>we</u> go"), (1, 2, "we <u>go</u>"), (2, 3, "<u>we</u> go")], ["we go", "we go"]),
        ([(0, 1, "No!\n "), (1, 2, "No!\n "), (2, 3, "No!\n ")], ["No!"] * 3),
        ([(0, 1, "a\nla la"), (1, 2, "la la\nb"), (2, 3, "c")], ["a la la", "la la b", "c"]),
    ],
)
@pytest.mark.parametrize(("name", "header"), [("a.srt", ""), ("a.vtt", "WEBVTT\n\n")])
def test_rolling_captions_give_each_word_once(write_input, name, header, cues, expected):
    assert read_segments(write_input(name, header + create_srt(cues))) == expected
