import json
import os
import threading
from contextlib import nullcontext
from pathlib import Path

import pytest

from hf_robust_mt import Transcriber
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.progress import track_progress
from hf_robust_mt.speech.ctc import CtcRecognizer


@pytest.fixture(params=["transcribe", "translate-speech"])
def command(request, ctc_directory):
    if request.param == "transcribe":
        return f"transcribe {{}} --model {ctc_directory}"
    model_directory = request.getfixturevalue("model_directory")
    return f"translate-speech {{}} --asr-model {ctc_directory} {ctc_directory} --model {model_directory}"


@pytest.fixture(autouse=True)
def recordings(tmp_path, write_recording, synthesize_speech, write_audio):
    for name in ("a.wav", "b.wav"):
        write_recording(name, 2, {0: "good morning"})
    path = write_audio(tmp_path / "cut.flac", synthesize_speech("good morning, everybody"), codec="flac")
    path.write_bytes(path.read_bytes()[:-9000])


def test_good_recordings_are_written_and_bad_ones_named(run_main, command):
    error = run_main(command.format("missing.wav a.wav cut.flac b.wav --output-dir out --format srt"), status=2)
    assert sorted(path.name for path in Path("out").glob("*.srt")) == ["a.srt", "b.srt"]
    assert read_segments("out/a.srt") == read_segments("out/b.srt") != []
    assert "missing.wav: cannot read" in error
    assert "cut.flac: the audio ends" in error


def test_one_output_is_whole_or_absent(run_main, command):
    assert "cut.flac" in run_main(command.format("a.wav cut.flac b.wav --output all.txt"), status=2)
    assert not Path("all.txt").exists()


def test_interrupted_job_keeps_finished_files(run_main, command, write_recording, monkeypatch):
    write_recording("long.wav", 125, dict.fromkeys(range(3, 40, 4), "good morning"))
    recognize_chunks = CtcRecognizer.recognize_chunks

    def interrupt_recognition(recognizer, chunks, options):
        if chunks[0].start > 1:
            raise KeyboardInterrupt
        return recognize_chunks(recognizer, chunks, options)

    monkeypatch.setattr(CtcRecognizer, "recognize_chunks", interrupt_recognition)
    run_main(command.format("a.wav long.wav --output-dir out"), status=130)
    assert [path.name for path in Path("out").glob("*.txt")] == ["a.txt"]


def test_files_of_the_user_are_not_replaced(run_main, command):
    content = Path("a.wav").read_bytes()
    run_main(command.format("a.wav --output a.wav"), status=2)
    assert Path("a.wav").read_bytes() == content
    command_line = command.format("a.wav --output-dir out --format srt")
    assert "--overwrite" in run_main(command_line.replace("out ", ". "), {"a.srt": "mine"}, status=2)
    run_main(command_line)
    run_main(command_line)
    assert "--overwrite" in run_main(command_line, {"out/a.srt": "edited"}, status=2)
    assert Path("out/a.srt").read_text() == "edited"
    run_main(f"{command_line} --overwrite")
    assert "-->" in Path("out/a.srt").read_text()


def test_output_has_the_format_of_its_name(run_main, command):
    for name in ("a.json", "a.ass"):
        run_main(command.format(f"a.wav --output {name}"))
    assert json.loads(Path("a.json").read_text())["segments"][0]["end"] < 2
    assert Path("a.ass").read_text().startswith("[Script Info]")


@pytest.mark.parametrize("name", ["-", "/dev/stdin", "fifo"])
def test_pipe_is_read_as_its_file(run_main, command, monkeypatch, name):
    os.mkfifo("fifo")
    threading.Thread(target=Path("fifo").write_bytes, args=[Path("a.wav").read_bytes()], daemon=True).start()
    with Path(os.devnull if name == "fifo" else "fifo").open() as standard_input:
        monkeypatch.setattr("sys.stdin", standard_input)
        first, second = run_main(command.format(f"{name} a.wav")).splitlines()
    assert first == second != ""


def test_standard_input_is_read_once(run_main):
    assert "only once" in run_main("transcribe - /dev/stdin --model model", status=2)


def test_results_precede_the_error_of_a_later_recording(tmp_path, ctc_directory):
    paths = [tmp_path / "a.wav", tmp_path / "cut.flac"]
    results = Transcriber.from_pretrained(ctc_directory).transcribe_recordings(paths)
    assert next(results).words
    with pytest.raises(InputError, match=r"cut\.flac"):
        next(results)


def test_progress_counts_seconds_of_audio(tmp_path, ctc_directory, monkeypatch):
    with track_progress("transcribing") as task:
        monkeypatch.setattr("hf_robust_mt.speech.transcriber.track_progress", lambda *_, **__: nullcontext(task))
        list(Transcriber.from_pretrained(ctc_directory).transcribe_recordings([tmp_path / "a.wav", tmp_path / "b.wav"]))
    assert 2.5 < task.count <= task.total == 4
