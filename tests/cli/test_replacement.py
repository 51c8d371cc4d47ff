"""No output replaces an input, except a new version of it that loses nothing."""

import importlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from hf_robust_mt.cli.main import COMMAND_SUMMARIES
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.replacement import MANIFEST_FILE_NAME, OutputDirectory

FILES = {
    "a": "uno dos\ntres\n",
    "b": "one two\nthree\n",
    "c": "uno dos\ncuatro\n",
    "list": "0 ||| one two ||| f= 1 ||| -1\n1 ||| three ||| f= 1 ||| -1\n",
    "pairs": "uno\tone\ndos\ttwo\n",
    "joined": "uno ||| one\ndos ||| two\n",
    "utterances": "utt1 uno dos\nutt2 tres\n",
    "tabs": "\tuno\n\tdos\ntres\tcuatro\n",
    "cues": "WEBVTT\n\n00:01.000 --> 00:02.000\nuno\n",
    "lattices": "((('uno', 0, 1),),)\n",
    "p.csv": "es,en\nuno,one\n",
    "p.jsonl": '{"text": "uno", "speaker": 1}\n',
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\n<i>uno</i>\n",
    "a.ctm": "r 1 0 1 uno\n",
    "weights.json": '{"total": 1}',
    "r.wav": "RIFF",
    "recording": "RIFF",
    "model/config.json": "{}",
}


@pytest.fixture
def files(run_main):
    Path("model").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    Path("link").symlink_to("b")


def read_files():
    return {str(path): path.read_text() for path in Path().rglob("*") if path.is_file() and not path.is_symlink()}


@pytest.mark.parametrize(
    "command_line",
    [
        "transcribe r.wav --model model --output r.wav",
        "transcribe recording --model model --output ./recording",
        "translate-speech --transcript a.ctm --model model --weights weights.json --output weights.json",
        "noise --input p.csv:es --output p.csv",
        "noise --input pairs:1 --output pairs",
        "noise --input pairs --output pairs",
        "noise --input joined --output joined",
        "noise --input utterances --output utterances",
        "noise --input utterances:kaldi --output utterances",
        "translate --model model --input pairs --output pairs",
        "noise --input p.jsonl --output p.jsonl",
        "noise --input a.srt --output a.srt",
        "noise --input cues --output cues",
        "noise --input a --vocabulary b --output b",
        "tune --n-best-list list --reference b --output b",
        "tune --n-best-list list --reference b --output link",
        "tune --n-best-list list --reference b --output list",
        "calibrate --asr a --transcript c --output c",
        "resegment --hypothesis a --reference c --output c",
        "resegment --hypothesis a --reference a --output a",
        "rerank --n-best-list list --output list",
        "score --n-best-list list --source a --output a",
        "score --input a --feature lm=b --output b",
        "score --input a --feature lm=b --output a",
        "translate --model model --input a --n-best 2 --output a",
        "translate --model model --input lattices --lattice --output lattices",
        "translate --model model --input a --output model/config.json",
        "punctuate --model model --input a --reference c --output c",
        "fix-unknown --input a --lexicon pairs --output pairs",
        "rover list a c --output list",
        "combine a c --tune-on a c --tune-reference b --output b",
        "report --hypothesis first=b --asr a --transcript c --reference c --output b",
        "clean --source a --target b --exclude c --output-source c --output-target d",
        "clean --source a --target b --output-source b --output-target a",
        "clean --source a --target b --max-length 1 --output-source a --output-target b",
        "select --source a --target b --in-domain-source c --top 1 --output-source a",
        "select --source a --in-domain-source c --top 1 --output-source c",
    ],
)
def test_input_is_not_replaced(files, run_main, command_line):
    error = run_main(command_line, status=2)
    assert "Give the output another name" in error or "which this output cannot be" in error
    assert read_files() == FILES


@pytest.mark.parametrize(
    ("command_line", "name", "expected"),
    [
        ("fix-unknown --input a --lexicon pairs --output a", "a", "one two\ntres\n"),
        ("fix-unknown --input tabs --lexicon pairs --output tabs", "tabs", "\tone\n\ttwo\n"),
        ("fix-unknown --input utterances:plain --lexicon pairs --output utterances", "utterances", "utt1 one two\n"),
        ("rover a c c --output a", "a", FILES["c"]),
        ("clean --source a --target b --max-length 5 --output-source a --output-target b", "b", "three\n"),
        ("score --n-best-list list --output list", "list", "0 ||| one two ||| f= 1 word_count= 2"),
    ],
)
def test_new_version_replaces_its_input(files, run_main, command_line, name, expected):
    run_main(command_line)
    assert Path(name).read_text().startswith(expected)


def test_redirected_standard_input_is_an_input(files, run_command):
    with Path("c").open() as file:
        process = run_command(*shlex.split("calibrate --asr a --transcript - --output c"), stdin=file)
    assert (process.returncode, read_files()) == (2, FILES)
    with Path("a").open() as file:
        process = run_command(*shlex.split("fix-unknown --lexicon pairs --output a"), stdin=file)
    assert (process.returncode, read_files()) == (0, FILES | {"a": "one two\ntres\n"})


@pytest.mark.parametrize("command", COMMAND_SUMMARIES)
def test_every_file_of_an_example_is_an_input_or_an_output(command):
    parser = importlib.import_module(f"hf_robust_mt.cli.{command.replace('-', '_')}").create_parser()
    example = shlex.split(parser.epilog.partition("example:")[2].replace("\\\n", " "))[2:]
    arguments = parser.parse_command_line(example)
    outputs = {value for name, value in vars(arguments).items() if name.startswith("output")}
    assert {item for item in example if "." in item and not item[0].isdigit()} - outputs <= set(arguments.input_names)
    assert ("--overwrite" in parser.format_help()) == ("--output-dir" in parser.format_help())


def test_closed_pipe_does_not_stop_the_other_output(tmp_path):
    sources, targets = ("".join(f"{word} {index}\n" for index in range(9000)) for word in ("uno", "one"))
    (tmp_path / "a").write_text(sources)
    (tmp_path / "b").write_text(targets)
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    command = shlex.split("-m hf_robust_mt clean --source a --target b --output-source - --output-target out")
    with os.fdopen(write_descriptor, "wb") as pipe:
        process = subprocess.run([sys.executable, *command], cwd=tmp_path, stdout=pipe, stderr=pipe, check=False)
    assert (process.returncode, (tmp_path / "out").read_text()) == (0, targets)


def test_interruption_between_two_renames_keeps_the_sides_aligned(files, run_main, monkeypatch):
    rename_file = Path.replace

    def rename_and_interrupt(path, target):
        rename_file(path, target)
        monkeypatch.setattr(Path, "replace", rename_file)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", rename_and_interrupt)
    run_main("clean --source a --target b --max-length 5 --output-source a --output-target b", status=130)
    assert read_files() == FILES | {"a": "tres\n", "b": "three\n"}


def write_file(directory, text, **options):
    with OutputDirectory(directory, **{"command": "transcribe"} | options).open_file("a.srt") as output:
        output.write(text)


def test_directory_replaces_only_unchanged_files_of_the_same_command(tmp_path):
    path = tmp_path / "a.srt"
    write_file(tmp_path, "first")
    with (tmp_path / MANIFEST_FILE_NAME).open("a") as manifest:
        manifest.write('\n{"version": 1, "comm')
    write_file(tmp_path, "second")
    write_file(tmp_path, "third")
    with pytest.raises(InputError, match=r"'a\.srt'.*--overwrite"):
        write_file(tmp_path, "translation", command="translate-speech")
    path.write_text("edited")
    with pytest.raises(InputError, match="--overwrite"):
        write_file(tmp_path, "fourth")
    with pytest.raises(InputError, match="replace the input"):
        write_file(tmp_path, "fourth", overwrite=True, inputs=[path])
    assert path.read_text() == "edited"
    write_file(tmp_path, "fourth", overwrite=True)
    assert path.read_text() == "fourth"
