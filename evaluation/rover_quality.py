"""WER and time of `robust-mt rover`, beside NIST's `rover` (Debian's `sctk`) and the best single recogniser.

Both tools get the systems best first. NIST's gets normalized words, and evenly spaced times where there are none.
"""

import argparse
import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from tabulate import tabulate

from evaluation.comparison import create_run_directory, write_lines
from evaluation.measurement import ROBUST_MT, measure_command
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.io.ctm import TimedWord, Track, format_ctm_rows, read_ctm_tracks
from hf_robust_mt.io.segments import read_segment_records, read_segments
from hf_robust_mt.text.words import split_words

TIMED_EARNINGS_SYSTEMS = ("amazon", "google", "kaldi_org_librispeech", "rev_kaldi", "speechmatics")
UTTERANCE_SECONDS = 10

type System = Sequence[Sequence[TimedWord]]


def space_words(text: str) -> list[TimedWord]:
    words = text.split()
    step = UTTERANCE_SECONDS / max(len(words), 1)
    return [TimedWord(word, index * step, (index + 1) * step) for index, word in enumerate(words)]


def read_earnings_call(path: Path) -> list[TimedWord]:
    lines = path.read_text(encoding="utf-8").splitlines()
    if path.suffix == ".ctm":
        [items] = read_ctm_tracks(lines, str(path)).values()
        words = [item for item in items if isinstance(item, TimedWord)]
    else:
        rows = csv.DictReader(lines, delimiter="|", quoting=csv.QUOTE_NONE)
        words = [TimedWord(row["token"], float(row["ts"] or 0), float(row["endTs"] or 0)) for row in rows]
    return [word._replace(confidence=None) for word in words if word.text.strip() and not word.text.startswith("<")]


def list_texts(system: System) -> list[str]:
    return [" ".join(word.text for word in words) for words in system]


def write_ctm(path: Path, system: System) -> Path:
    """NIST's tool needs a confidence, and a row for each recording; `@` is no word."""
    rows: list[str] = []
    for index, words in enumerate(system):
        parts = [TimedWord(part, *word[1:3], 1.0) for word in words for part in split_words(word.text, normalize=True)]
        rows += format_ctm_rows(Track(f"{index:05}"), parts or [TimedWord("@", 0, 0.1, 1.0)])
    return write_lines(path, map(str.rstrip, rows))


def compare_tools(directory: Path, systems: Sequence[System], references: list[str], *, has_times: bool) -> list[float]:
    def compute_wer(texts: Sequence[str]) -> float:
        return collect_wer_statistics(texts, references, normalize=True).compute_scores().wer

    systems = sorted(systems, key=lambda system: compute_wer(list_texts(system)))
    ctm_paths = [write_ctm(directory / f"{index}.ctm", system) for index, system in enumerate(systems)]
    text_paths = [write_lines(directory / f"{index}.txt", list_texts(system)) for index, system in enumerate(systems)]
    nist_inputs = [item for path in ctm_paths for item in ("-h", path, "ctm")]
    nist_path, own_path = directory / "nist.ctm", directory / "own.txt"
    nist = measure_command(["sctk", "rover", *nist_inputs, "-o", nist_path, "-m", "avgconf", "-a", "1", "-c", "0"])
    own = measure_command([*ROBUST_MT, "rover", *(ctm_paths if has_times else text_paths), "--output", own_path])
    nist_texts = {record.document_id: record.text.replace("@", "") for record in read_segment_records(str(nist_path))}
    nist_wer = compute_wer([nist_texts.get(f"{index:05}", "") for index in range(len(references))])
    wers = compute_wer(list_texts(systems[0])), nist_wer, compute_wer(read_segments(str(own_path)))
    return [*wers, nist.seconds, own.seconds]


def read_conditions(data: Path) -> Mapping[str, tuple[list[System], list[str]]]:
    conditions: dict[str, tuple[list[System], list[str]]] = {}
    for directory in sorted(data.glob("fleurs/*/*")):
        paths = sorted(path for path in directory.glob("*.jsonl") if path.stem != "ref")
        conditions[str(directory.relative_to(data))] = (
            [list(map(space_words, read_segments(f"{path}:output"))) for path in paths],
            read_segments(f"{directory}/ref.jsonl:src_ref"),
        )
    reference, *systems = (
        list(map(read_earnings_call, sorted((data / "earnings21" / name).iterdir())))
        for name in ("reference", *TIMED_EARNINGS_SYSTEMS)
    )
    return conditions | {"earnings21": (list(systems), list_texts(reference))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="directory with fleurs/ and earnings21/")
    directory = create_run_directory("rover")
    rows = [
        [name, *compare_tools(directory, *condition, has_times=name == "earnings21")]
        for name, condition in read_conditions(parser.parse_args().data).items()
    ]
    headers = ["Set", "Best WER", "NIST WER", "Own WER", "NIST s", "Own s"]
    print(tabulate(rows, headers, tablefmt="github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
