import os
import select
import subprocess
import sys

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from hf_robust_mt import Translator
from hf_robust_mt.cli.main import main


@pytest.fixture
def translate_text(model_directory, tmp_path):
    """Translate a file, and return the output lines."""

    def translate(text, *options):
        input_path, path = tmp_path / "text.txt", tmp_path / "output.txt"
        input_path.write_bytes(text.encode())
        arguments = ["translate", "--model", model_directory, "--input", input_path, "--output", path, *options]
        assert main(list(map(str, arguments))) == 0
        return path.read_bytes().decode().split("\n")[:-1]

    return translate


def test_every_interface_gives_the_same_text(translate_text, model_directory, task):
    sources = ["", *(source for source, _ in task.generate_pairs(30, seed=7)), "sad frog", "red dog"]
    expected = translate_text("".join(f"{source}\n" for source in sources))
    tokenizer = AutoTokenizer.from_pretrained(model_directory)
    model = AutoModelForSeq2SeqLM.from_pretrained(model_directory)
    output_ids = model.generate(**tokenizer(sources, padding=True, return_tensors="pt"))
    assert tokenizer.decode(output_ids, skip_special_tokens=True) == expected
    assert Translator.from_pretrained(model_directory).translate_segments(sources) == expected
    outputs = pipeline("robust-translation", model=str(model_directory))(sources)
    assert [output["translation_text"] for output in outputs] == expected


@pytest.mark.parametrize("options", ["--batch-size 1", "--batch-size 2", "--batch-size 8", "--precision bf16"])
def test_empty_lines_stay_empty(translate_text, options):
    assert translate_text("\nGood night.\n   \nRed dog?\n\n", *options.split()) == [
        "",
        "Gut nacht.",
        "",
        "Rot hund?",
        "",
    ]


def test_only_line_feed_ends_a_line(translate_text):
    text = "\ufeffRed\rdog?\nBlue\u2028cat\u2029sees\u0085bird.\r\n"
    assert translate_text(text) == translate_text("Red dog?\nBlue cat sees bird.\n")


def test_empty_input_gives_empty_output(translate_text):
    assert translate_text("") == []


def test_n_best_rows_start_with_the_plain_translation(translate_text, monkeypatch):
    monkeypatch.setattr("hf_robust_mt.cli.translate.BLOCK_LINE_COUNT", 6)
    text = "Red dog?\n\n</s> <pad> red ||| dog\nGood night. Blue cat?\n¡¿\n字\0字\n"
    rows = [row.split(" ||| ") for row in translate_text(text, "--n-best", 3)]
    assert [int(row[0]) for row in rows] == [0, 0, 0, 1, 2, 2, 2, 3, 3, 3, 4, 5]
    first_texts = {index: text.replace("&#124;", "|") for index, text, _, _ in reversed(rows)}
    assert [first_texts[str(index)] for index in range(6)] == translate_text(text)


def test_invalid_utf8_names_the_line_and_preserves_the_output(model_directory, tmp_path, capsys):
    path = tmp_path / "text.txt"
    path.write_bytes(b"ok\ncaf\xe9\n")
    assert main(["translate", "--model", str(model_directory), "--input", str(path), "--output", str(path)]) == 2
    assert f"{path}:2:" in capsys.readouterr().err
    assert path.read_bytes() == b"ok\ncaf\xe9\n"


def test_lines_are_answered_at_once_in_utf8_until_the_pipe_closes(model_directory):
    with subprocess.Popen(
        [sys.executable, "-m", "hf_robust_mt", "translate", "--model", model_directory],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "HF_HUB_OFFLINE": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
    ) as process:
        for source, expected in [("\n", "\n"), ("¿Green dog?\n", "Grün hund?\n")]:
            process.stdin.write(source.encode())
            assert select.select([process.stdout], [], [], 120)[0]
            assert process.stdout.readline().decode() == expected
        process.stdout.close()
        process.stdin.write(b"Red dog?\n")
        assert process.wait(timeout=60) == 0
        assert process.stderr.read() == b""


def test_lattices_give_one_line_each(translate_text):
    words = ["red", "blue", "green", "dog", "cat", "bird", "house", "tree", "sees", "finds"]
    large_lattice = tuple(
        tuple((word, -9 * ((rank - node) % 10), 1) for rank, word in enumerate(words)) for node in range(30)
    )
    expected = translate_text(f"\n\n{' '.join(words * 3)}\nRed dog?\n")
    actual = translate_text(f"()\n\n{large_lattice}\n((('Red', 0, 1),), (('dog?', 0, 1),),)\n", "--lattice")
    assert [*actual[:2], actual[3]] == ["", "", "Rot hund?"]
    assert actual[2].lower().replace(".", "").replace("?", "") == expected[2].lower().replace(".", "").replace("?", "")


def test_consensus_overrules_the_best_path(translate_text):
    texts = ["Blue cat sees tree.", "Red dog finds bird house.", "Red dog finds bird tree.", "Red dog finds bird cat."]
    text = (
        "".join(f"0 ||| {words} ||| asr= 0 ||| {-0.1 * rank}\n" for rank, words in enumerate(texts)) + "1 ||| ||| 0\n"
    )
    best_text, empty_text = translate_text(text, "--lattice")
    assert best_text.startswith("Rot hund findet vogel")
    assert empty_text == ""
    rows = [row.split(" ||| ") for row in translate_text(text, "--lattice", "--n-best", 3)]
    assert [row[0] for row in rows] == ["0", "0", "0", "1"]
    assert rows[0][1] == best_text


def test_improbable_paths_are_ignored(translate_text):
    text = "0 ||| sad frog hits tired bear ||| -0.1\n0 |||  ||| -0.2\n0 ||| Good. ||| -5\n"
    texts = [row.split(" ||| ")[1] for row in translate_text(text, "--lattice", "--n-best", 10)]
    assert len(texts) == 3
    assert all(texts)
