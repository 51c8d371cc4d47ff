import json
from pathlib import Path

from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.speech.sentences import split_timed_sentences

ROWS = "a 1 0 1 Red\na 1 1 1 dog?\na 1 2 1 Blue\na 1 3 1 cat.\n../b 1 5 1 good\n../b 1 6 1 night\n"


def test_transcript_is_translated_by_sentence(run_main, model_directory):
    command = f"translate-speech --model {model_directory} --transcript a.ctm"
    assert run_main(command, {"a.ctm": ROWS}) == "Rot hund? Blau katze.\nGut nacht.\n"
    assert json.loads(run_main(f"{command} --format jsonl").splitlines()[1]) == {
        "document_id": "a",
        "start": 2,
        "end": 4,
        "transcript": "Blue cat.",
        "translation": "Blau katze.",
    }
    run_main(f"{command} --format srt --output-dir out")
    assert sorted(path.name for path in Path("out").iterdir()) == [".._b.srt", ".robust-mt-files.jsonl", "a.srt"]


def test_transcripts_are_combined_and_selected(run_main, model_directory):
    files = {"a.ctm": ROWS.replace("Red", "Green"), "b.ctm": ROWS}
    options = f"--model {model_directory} --transcript a.ctm b.ctm b.ctm"
    assert run_main(f"translate-speech a.wav {options}", files) == "Rot hund? Blau katze.\n"
    assert "no recording is named 'c'" in run_main(f"translate-speech c.wav {options}", status=2)


def test_unpunctuated_words_are_split_at_pauses():
    starts = [index + 2 * (index >= 5) + 0.3 * (index >= 30) for index in range(55)]
    sentences = split_timed_sentences([TimedWord("a", start, start + 1) for start in starts])
    assert list(map(len, sentences)) == [5, 25, 25]
