import sys

import pytest

from evaluation.fisher_split import FisherSplit
from evaluation.measurement import measure_command
from evaluation.peers import eole, marian


def test_eole_speed_excludes_the_first_report():
    log = "".join(
        f"[2027-01-01 00:00:{seconds} INFO] Step 1/ 9; sents: 640; bsz:  500/{token_count:4}/64; 1/2 tok/s;\n"
        for seconds, token_count in [("10,000", 9000), ("12,500", 400), ("20,000", 1600)]
    )
    assert eole._parse_speed(log) == (0.5, 2000)


def test_marian_speed_is_weighted_by_time():
    log = "".join(f"Time {seconds}s : {speed} words/s\n" for seconds, speed in [(9.0, 1.0), (1.0, 900.0), (3.0, 100.0)])
    assert marian._parse_speed(log) == (0.2, 300)


def test_failed_command_is_not_measured():
    with pytest.raises(SystemExit, match="exited with status 3"):
        measure_command([sys.executable, "-c", "raise SystemExit(3)"])


def test_split_keeps_the_parts_apart_and_repeats_a_source_for_each_reference(tmp_path):
    for part in ("fisher_dev", "fisher_test", "fisher_dev2", "fisher_train"):
        for name in (f"asr/{part}.es", f"oracle/{part}.es", f"ldc/{part}.en.0", f"ldc/{part}.en.1"):
            (path := tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{name}\n")
    split = FisherSplit.from_corpus(tmp_path, tmp_path / "split")
    assert split.read_file("train.oracle.es") == ["oracle/fisher_dev2.es"] * 2
    assert split.read_file("train.en") == ["ldc/fisher_dev2.en.0", "ldc/fisher_dev2.en.1"]
    assert split.read_file("valid.asr.es") == ["asr/fisher_test.es"]
    assert split.read_file(split.list_references("test")[1]) == ["ldc/fisher_dev.en.1"]
