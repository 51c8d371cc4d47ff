import json
import os

import pytest

from hf_robust_mt.cli.main import main


@pytest.fixture
def paths(tmp_path):
    contents = {"asr": "we met near the fridge\ngood night\n", "transcript": "We met near the bridge.\nGood night!\n"}
    for name, content in contents.items():
        (tmp_path / name).write_text(content * 30)
    return [str(tmp_path / name) for name in ("asr", "transcript", "profile.json")]


def calibrate_files(asr, transcript, output):
    return main(["calibrate", "--asr", asr, "--transcript", transcript, "--output", output])


def test_profile_gives_the_same_noise_in_every_process(paths, run_command, tmp_path):
    assert calibrate_files(*paths) == 0
    assert json.loads((tmp_path / "profile.json").read_text())["confusions"] == [["bridge", "bridge", "fridge", 30]]
    outputs = [
        run_command(
            *("noise", "--input", paths[1], "--noise", paths[2], "--tau", 0.3, "--seed", seed),
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
        ).stdout
        for seed, hash_seed in [(7, "1"), (7, "2"), (8, "1")]
    ]
    assert outputs[0] == outputs[1] != outputs[2]
    assert "the fridge.\n" in outputs[0]


@pytest.mark.parametrize(("content", "message"), [("one line\n", "has 60, but"), ("...\n" * 60, "no words")])
def test_invalid_transcripts_write_no_profile(paths, tmp_path, capsys, content, message):
    (tmp_path / "transcript").write_text(content)
    assert calibrate_files(*paths) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "profile.json").exists()


def test_profile_excludes_the_refinements(paths, capsys):
    calibrate_files(*paths)
    assert main(["noise", "--input", paths[1], "--noise", paths[2], "--word-distribution", "uniform"]) == 2
    assert "a profile determines" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command", ["calibrate", "evaluate --hypothesis a --reference a", "report --hypothesis x=a --reference a"]
)
def test_reversed_recogniser_output_is_an_error(run_main, command):
    lines = [" ".join(f"{word}{'x' * index}" for word in ("we", "walk", "home", "now")) + "\n" for index in range(12)]
    files = {"a": "".join(lines), "b": "".join(reversed(lines))}
    assert "b and a are not aligned" in run_main(f"{command} --asr b --transcript a", files, status=2)
