from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_robust_mt import InputError
from hf_robust_mt.io.lexicon import read_lexicon_entries

ENTRIES = [("Londres", "London"), ("Nueva York", "New York")]
# A header or a title, and the template of a row.
LAYOUTS = [
    ("id, source, target\n", "{id}, {source}, {target}"),
    ("ID\tTarget term\tNotes\tSource term\n", "{id}\t{target}\ta city\t{source}"),
    ("term;translation;source\n", "{source};{target};Wikipedia"),
    ("es,en\n", "{source},{target}"),
    ("id,es-ES,en_US\n", "T-{id},{source},{target}"),
    ("spa_Latn\teng_Latn\n", "{source}\t{target}"),
    ("Glossary, v2\n\nEspañol,Inglés,Notas\n", "{source},{target},ciudad"),
    ("Translation\tSpanish\n", "{target}\t{source}"),
    ("Zeile;Quelle;Ziel\n", "{id};{source};{target}"),
    ("Cities;;\n;;\n", ";{source};{target}"),
    ("sep=;\n", "{source};{target};0,5"),
    ("| Source | Target |\n| --- | --- |\n", "| {source} | {target} |"),
    ("# Cities, in = any order\n", "{source} = {target}"),
    ("Cities\n", "{id}. {source} - {target}"),
    ("", "{id}\t{source}\t{target}"),
    ("", "{source}={target}"),
    ("```\n", "{source}\u00a0=\u00a0{target}"),
    ("", "{source} ||| {target}"),
    ("", "[X] ||| {source} ||| {target} ||| 0.5 0.1 0.5 0.1 ||| 0-0 1-1"),
    ("", "- {source} → {target}"),
    ("", "{source} -> {target}"),
    ("", "{source} => {target}"),
    ("", "{source}: {target}"),
    ("", "{source}, {target}"),
    ("", "{source}    {target}"),
    ("", '"{source}" "{target}"'),
    ("", '"{source}"\t"{target}"\t"two\nlines"'),
]


def format_lexicon(header, template):
    rows = (template.format(id=number, source=entry[0], target=entry[1]) for number, entry in enumerate(ENTRIES, 1))
    return header + "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize(("header", "template"), LAYOUTS)
def test_layouts(write_input, header, template):
    assert read_lexicon_entries(write_input("a.txt", format_lexicon(header, template))) == ENTRIES


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", 'Source\tTarget\r\npulgada\t"5"" nail"\r\n'.encode("utf-16"), [("pulgada", '5" nail')]),
        ("a.tsv", '"sí\t"yes\nno\tno\n', [('"sí', '"yes'), ("no", "no")]),
        ("a.csv", 'perro,"dog; hound"\nhora,"time: 10"\n', [("perro", "dog; hound"), ("hora", "time: 10")]),
        ("a.txt", "a,b;c\nd,e;f\ng,h\n", [("a", "b;c"), ("d", "e;f"), ("g", "h")]),
        ("a.txt", "Londres = London, UK\n", [("Londres", "London, UK")]),
        ("a.txt", "贝尔实验室 Bell Labs\nНью Йорк New York\n", [("贝尔实验室", "Bell Labs"), ("Нью Йорк", "New York")]),
        ("a.txt", "inglés\tEnglish\nmi\tmy\n", [("inglés", "English"), ("mi", "my")]),
        ("a.txt", "1\tone\n2\ttwo\n#tag\t#label\n", [("1", "one"), ("2", "two"), ("#tag", "#label")]),
        ("a.txt", "casa a 0.1\ncasa NULL 0.7\ncasa house 2e-1\n", [("casa", "house"), ("casa", "a")]),
        ("lex.f2e", "house casa 0.9\n", [("casa", "house")]),
        ("a", "x ||| a ||| 0.9 0.9 0.1 0.9\nx ||| b ||| 0.1 0.1 0.9 0.1\n", [("x", "b"), ("x", "a")]),
        ("a.json", '{\n"Londres": "London"\n}', ENTRIES[:1]),
    ],
)
def test_entries(write_input, name, content, expected):
    assert read_lexicon_entries(write_input(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Londres London\nNueva York New York\n", "a.txt:2: it is ambiguous"),
        ("a.csv", "es,en,de\nperro,dog,Hund\n", "a.csv:1: .* several languages"),
        ("a.csv", "gato,cat\nperro,big, dog\n", "a.csv:2: the delimiter also occurs"),
        ("a.txt", "a = b = c\n", "a.txt:1: the delimiter also occurs"),
        ("a.tsv", "gato\tcat\nperro dog\nave\tbird\n", "a.tsv:2: 'perro dog' has no translation"),
        ("a.tsv", "source\ttarget\n", "no entry"),
        ("a.csv", "id,target\n1,London\n", "a.csv:1: .* lacks a column"),
        ("a.tmx", "<tmx>\n", "is TMX"),
        ("a.json", "[]", "JSON object"),
    ],
)
def test_ambiguous_lexicon_is_rejected(write_input, name, content, message):
    with pytest.raises(InputError, match=message):
        read_lexicon_entries(write_input(name, content))


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(LAYOUTS), st.integers(0, 80), st.integers(0, 40), st.text('\t\n\r ,;|=:"#-1.好', max_size=4))
def test_mutated_lexicon_gives_entries_or_an_input_error(write_input, layout, start, length, replacement):
    text = format_lexicon(*layout)
    with suppress(InputError):
        entries = read_lexicon_entries(write_input("a", text[:start] + replacement + text[start + length :]))
        assert all(cell and b"\n" not in cell.encode() for entry in entries for cell in entry)
