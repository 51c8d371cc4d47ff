import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_robust_mt import CorpusCleaner, select_rows

FILES = "--source source --target target --output-source kept-source --output-target kept-target"
GOOD_PAIRS = [("Sí.", "Yes, sure."), ("Tom", "Tom"), ("no no no no", "no, no, no, no"), ("El  gato\u00a0.", "The cat.")]
BAD_PAIRS = {
    "empty": (" ", "Hello."),
    "too_long": ("palabra " * 300, "word " * 300),
    "invalid_characters": ("El niÃ±o come.", "The boy eats."),
    "excluded": ("¿Dónde está?", "Where is she?"),
    "untranslated": ("Read more here", "read more here"),
    "wrong_script": ("Это дом.", "It is a house."),
    "length_ratio": ("Ya.", "This line is far too long to be a translation of that word."),
    "repetition": ("muchas gracias por todo", "thanks thanks thanks thanks thanks"),
    "duplicate": ("To\u200bm", "Tom"),
}


def create_files(pairs):
    return {name: "".join(f"{pair[side]}\n" for pair in pairs) for side, name in enumerate(("source", "target"))}


def read_kept_pairs():
    return list(zip(*(Path(f"kept-{name}").read_text().splitlines() for name in ("source", "target")), strict=True))


def test_each_rule_removes_its_pair(run_main):
    files = create_files([*GOOD_PAIRS, *BAD_PAIRS.values()]) | {"test": "dónde  está\n\n"}
    counts = json.loads(run_main(f"clean {FILES} --exclude test --json", files))
    assert counts == {"input": 13, "kept": 4, "removed": dict.fromkeys(BAD_PAIRS, 1)}
    assert read_kept_pairs() == GOOD_PAIRS
    run_main(f"clean {FILES} --exclude test --disable duplicate")
    assert read_kept_pairs() == [*GOOD_PAIRS, ("Tom", "Tom")]


def test_chinese_has_its_own_ratio_and_script(run_main):
    pairs = [
        ("I go to school every day.", "我每天去学校。"),
        ("I am Allan Smith.", "我是Allan Smith。"),
        ("Fine.", "好。"),
    ]
    run_main(f"clean {FILES}", create_files([*pairs, ("Good morning.", "Guten Morgen.")]))
    assert read_kept_pairs() == pairs


TEST_PAIRS = [("¿Dónde está, Ana?", "Where's Ana?"), ("Son 3 gatos.", "3 cats are here.")]
OTHER_PAIRS = [("está Ana", "Ana?"), ("Hay gatos aquí.", "Cats are here."), ("1", "1")]


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("test.txt", "{source}\t{target}"),
        ("test.txt", "{id}\t{target}"),
        ("test.txt", "{source} ||| {target}"),
        ("test.txt", "spk1-utt{id} {source}"),
        ("test.txt", "{id} {target}"),
        ("test.txt", "{source} (spk_{id})"),
        ("test.txt", "{target}"),
        ("test.txt", "talk 1 ana {id}.0 {id}.5 <o> {source}"),
        ("test.txt", "{id}\n00:00:0{id},000 --> 00:00:0{id},500\n{source}\n"),
        ("test.txt", "{source};{target}"),
        ("test.txt", '{id},"{source}"'),
        ("test.tsv", "{id}\t{source}\t{target}"),
        ("test.csv", '{id},"{source}",x'),
        ("test.jsonl", '{{"id": {id}, "translation": {{"es": "{source}", "en": "{target}"}}}}'),
        ("test.txt", '{{"text": "{source}"}}'),
        ("test.xml", "<doc><src><seg>other</seg></src><ref><seg>{target}</seg></ref></doc>"),
        (
            "test.tmx",
            '<tu><tuv lang="fr"><seg>autre</seg></tuv><tuv lang="en"><seg>{target}<ph>x</ph></seg></tuv></tu>',
        ),
    ],
)
def test_exclusion_finds_the_text_of_a_row(run_main, name, template):
    rows = [template.format(id=number, source=pair[0], target=pair[1]) for number, pair in enumerate(TEST_PAIRS, 1)]
    run_main(f"clean {FILES} --exclude {name}", create_files(TEST_PAIRS + OTHER_PAIRS) | {name: "\n".join(rows)})
    assert read_kept_pairs() == OTHER_PAIRS


def test_exclusion_reads_every_text_column_of_parquet(run_main):
    rows = [{"score": 1, "note": None, "translation": {"fr": "autre", "en": target}} for _, target in TEST_PAIRS]
    pq.write_table(pa.Table.from_pylist(rows), "test.parquet")
    run_main(f"clean {FILES} --exclude test.parquet", create_files(TEST_PAIRS + OTHER_PAIRS))
    assert read_kept_pairs() == OTHER_PAIRS


@pytest.mark.parametrize("text", ["", "\n \n"])
def test_empty_test_set_is_an_error(run_main, text):
    files = create_files(TEST_PAIRS) | {"test": text}
    assert "test: the test set is empty" in run_main(f"clean {FILES} --exclude source test", files, status=2)


@pytest.mark.parametrize(
    ("line", "test_line"),
    [("It's red.", "it &apos;s r@@ ed ."), ("यह घर है।", "यह घर है"), ("Straße", "STRAS\u00adSE"), ("هل أنت؟", "هل أنت")],
)
def test_exclusion_ignores_the_spelling_of_marks(line, test_line):
    assert not list(CorpusCleaner(excluded_lines=[test_line]).clean_pairs([(line, "Some text")]))


@pytest.mark.parametrize(
    "pairs",
    [
        [("I want it", "می\u200cخواهم"), ("Hello 👩\u200d💻", "سلام 👩\u200d💻\u200f")],
        [("I love cats", "ฉัน\u200bรัก\u200bแมว"), ("no no no no", "ไม่ไม่ไม่ไม่")],
        [("A CD, please.", "ದಯವಿಟ್ಟು CD ಕೊಡಿ"), ("The TV is here.", "TV ಇಲ್ಲಿದೆ"), ("It is a house.", "ಇದು ಮನೆ")],
        [
            *(("I go to school every day.", "毎日通学する。"), ("The weather is good.", "いい天気だ。")),
            *(("Thank you very much.", "感謝します。"), ("That is the problem.", "それが問題。")),
            ("Microsoft Visual Studio Code edition", "Microsoft Visual Studio Code版"),
            ("See https://example.org/documentation", "https://example.org/documentationを参照"),
            ("iPhone", "iPhone"),
        ],
        [("100 km", "100 km"), ("1, 2, 3.", "1, 2, 3.")],
    ],
)
def test_valid_pairs_are_unchanged(pairs):
    assert list(CorpusCleaner().clean_pairs(pairs)) == pairs


def test_selection_splits_thai_words():
    rows = [("วันนี้ฝนตกหนัก",), ("รถไฟมาช้า",), ("แมวกินปลา",), ("เขาไปโรงเรียน",)]
    assert select_rows(rows, [["แมวชอบกินปลา", "ฉันให้แมวกินปลา"]], 1) == [rows[2]]


def test_selection_with_a_domain_that_repeats_no_word():
    assert select_rows([("x y",), ("y z",), ("a b",), ("z x",)], [["a b c"]], 1) == [("a b",)]


def test_failure_writes_neither_file(run_main):
    assert "segment counts differ" in run_main(f"clean {FILES}", {"source": "a\nb\n", "target": "c\n"}, status=2)
    assert "Give two files" in run_main(f"clean {FILES.replace('kept-target', './kept-source')}", status=2)
    assert not list(Path().glob("kept*"))


def test_selection_finds_the_domain(run_main):
    rng = random.Random(0)

    def create_pairs(words, count):
        return [(line := " ".join(rng.choices([*words, "the", "of"], k=6)), line.upper()) for _ in range(count)]

    hidden_pairs, domain = create_pairs("abcd", 20), create_files(create_pairs("abcd", 50))
    pairs = [*create_pairs("efghij", 100), *hidden_pairs, ("", ""), *create_pairs("efghij", 100)]
    files = create_files(pairs) | {"domain-source": domain["source"], "domain-target": domain["target"]}
    run_main(f"select {FILES} --in-domain-source domain-source --in-domain-target domain-target --top 20", files)
    assert sorted(read_kept_pairs()) == sorted(hidden_pairs)
    lines = run_main("select --source source --in-domain-source domain-source --top 999 --output-source -").splitlines()
    assert (len(lines), lines[-1]) == (len(pairs), "")
