import json
import random
from pathlib import Path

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
