import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import read_aligned_segments, read_segment_records, read_segments

WMT_XML = """<?xml version='1.0' encoding='utf-8'?>
<dataset id="test"><collection id="general"><doc id="news.1" origlang="de">
  <src lang="de"><p><seg id="1">ja</seg></p></src>
  <ref lang="en" translator="A"><p><seg id="1">yes</seg></p></ref>
  <ref lang="en" translator="B"><p><seg id="1">yeah</seg></p></ref>
  <hyp system="Online-A" language="en"><p><seg id="1">yep</seg></p></hyp>
</doc></collection></dataset>
"""


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("V&L &amp;lt;", "V&L &lt;"),
        ("&#233;&#xe9;&eacute; &quot;R&D; &", 'ééé "R&D; &'),
        ("1 < 2 > 0 <3", "1 < 2 > 0 <3"),
        ("</s> <pad> a ||| b", "</s> <pad> a ||| b"),
        ("a <b>bold</b> word<!-- V&L -->", "a bold word"),
        ("<![CDATA[V&L <!DOCTYPE html> &amp;]]>", "V&L <!DOCTYPE html> &amp;"),
        ("\n  one \n  two&#10;three\n", "one two three"),
        ("", ""),
    ],
)
def test_segment_text_is_unescaped_once(write_input, content, expected):
    path = write_input("a.xml", f"<doc><abstract>V&L</abstract><seg id='0'/><seg id='1'>{content}</seg></doc>")
    assert read_segments(path) == ["", expected]


def test_iwslt_records_have_document_ids_and_translators(write_input):
    content = """<!DOCTYPE mteval SYSTEM "mteval.dtd"><mteval><refset refid="ref">
    <doc docid="1"><title>Talk</title><translator href="x">Li</translator><seg id="1"> a </seg></doc>
    <DOC docid="2"><seg id=1>b</seg></DOC></refset></mteval>"""
    assert read_segment_records(write_input("a.sgm", content)) == [
        SegmentRecord("a", "1", "Li", "1"),
        SegmentRecord("b", "2", None, "1"),
    ]


@pytest.mark.parametrize(
    ("column", "text", "translator"),
    [("src", "ja", None), ("ref.A", "yes", "A"), ("B", "yeah", "B"), ("hyp.Online-A", "yep", None)],
)
def test_column_selects_a_wmt_set(write_input, column, text, translator):
    records = read_segment_records(f"{write_input('a.xml', WMT_XML)}:{column}")
    assert records == [SegmentRecord(text, "news.1", translator, "1")]


@pytest.mark.parametrize(
    ("content", "column_suffix", "message"),
    [
        (WMT_XML, "", "4 sets of segments.*'src.de', 'ref.A.en', 'ref.B.en', 'hyp.Online-A.en'"),
        (WMT_XML, ":ref", "2 sets of segments named 'ref'"),
        (WMT_XML, ":C", "0 sets of segments named 'C'"),
        ('\n<!DOCTYPE doc [<!ENTITY a "b">]><doc><seg>&a;</seg></doc>', "", r"a\.xml:2: entity declarations"),
        ("<doc>\n<seg>a</seg>\n<seg>b", "", r"a\.xml:3: the XML is not well formed"),
        ("<doc>\n<seg>a\n<seg>b</seg>\n</doc>", "", r"a\.xml:4: the XML is not well formed"),
        ("<html><p>a</p></html>", "", "no <seg> element"),
    ],
)
def test_invalid_xml_names_the_cause(write_input, content, column_suffix, message):
    with pytest.raises(InputError, match=message):
        read_segments(write_input("a.xml", content) + column_suffix)


def test_malformed_acl6060_xml_matches_its_json_lines_export(data_directory):
    directory = data_directory / "acl6060"
    records = read_segment_records(f"{directory}/xml/en.xml")
    assert [record.text for record in records] == read_segments(f"{directory}/short/ref.en-de.jsonl:src_ref")
    assert (len(records), len({record.document_id for record in records})) == (416, 5)


def test_every_ted_segment_is_read(data_directory):
    records = [record for path in data_directory.glob("ted/*/*.xml") for record in read_segment_records(str(path))]
    assert len(records) == 31_576
    assert all(record.document_id.isdecimal() for record in records)


def create_tmx(*units):
    rows = ("".join(f'<tuv xml:lang="{key}"><seg>{text}</seg></tuv>' for key, text in unit.items()) for unit in units)
    body = "".join(f"<tu><note>a</note>{row}</tu>\n" for row in rows)
    return f'<?xml version="1.0"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n<tmx><header/><body>\n{body}</body></tmx>'


@pytest.mark.parametrize("name", ["a.tmx", "a.xml"])
def test_tmx_language_is_a_column(write_input, name):
    units = [
        {"EN-us": "Only English"},
        {"de-DE": 'V&L <bpt i="1">&lt;b&gt;</bpt>fett<ept i="1">&lt;/b&gt;</ept>', "en-GB": "V&amp;L <hi>bold</hi>"},
        {"en": "one<ph>&lt;br/&gt;</ph>two", "de": "eins zwei"},
    ]
    path = write_input(name, create_tmx(*units * 400))
    assert read_aligned_segments([f"{path}:en", f"{path}:deu"]) == [
        ["Only English", "V&L bold", "one two"] * 400,
        ["", "V&L fett", "eins zwei"] * 400,
    ]


@pytest.mark.parametrize(
    ("column_suffix", "length", "message"),
    [
        ("", None, "several"),
        (":pt", None, "'pt-BR', 'pt-PT'"),
        (":fr", None, "no unit has"),
        (":en", -9, "well formed"),
    ],
)
def test_invalid_tmx_selection_names_the_languages(write_input, column_suffix, length, message):
    content = create_tmx({"en": "bus", "pt-BR": "ônibus", "pt-PT": "autocarro"})
    assert read_segments(write_input("a.tmx", content) + ":pt_br") == ["ônibus"]
    with pytest.raises(InputError, match=message):
        read_segments(write_input("a.tmx", content[:length]) + column_suffix)
