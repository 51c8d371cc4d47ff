import csv
from pathlib import Path

import pytest

from hf_robust_mt.evaluation.scores import collect_system_statistics, score_chrf
from hf_robust_mt.io.segments import read_aligned_segments

WMT22_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data" / "wmt22"

pytestmark = pytest.mark.skipif(not WMT22_DIRECTORY.is_dir(), reason="../shared/data/wmt22 is missing")


def read_official_scores(language_pair, metric):
    with (WMT22_DIRECTORY / "automatic-scores.tsv").open(encoding="utf-8") as stream:
        rows = csv.DictReader(stream, delimiter="\t")
        return {
            row["system"]: float(row["score"])
            for row in rows
            if (row["pair"], row["metric"]) == (language_pair, metric)
        }


def read_sides(language_pair, prefix, names):
    return read_aligned_segments(
        [WMT22_DIRECTORY / language_pair / f"{prefix}.{name}.{language_pair[-2:]}" for name in names]
    )


# Ties in chrF select the first reference, and the official scores correspond to the order B, A.
REFERENCE_NAMES = {"A": ["A"], "B": ["B"], "all": ["B", "A"]}


@pytest.mark.parametrize(("language_pair", "system_count"), [("zh-en", 12), ("en-zh", 13)])
@pytest.mark.parametrize("reference_choice", REFERENCE_NAMES)
def test_bleu_of_every_system_equals_official_score(language_pair, system_count, reference_choice):
    official_scores = read_official_scores(language_pair, f"bleu-{reference_choice}")
    names = [path.stem.removeprefix("hyp.") for path in (WMT22_DIRECTORY / language_pair).glob("hyp.*")]
    systems = collect_system_statistics(
        read_sides(language_pair, "hyp", names), read_sides(language_pair, "ref", REFERENCE_NAMES[reference_choice])
    )
    assert len(systems) == system_count
    for name, statistics in zip(names, systems, strict=True):
        assert statistics.compute_scores().bleu == pytest.approx(official_scores[name], abs=1e-9), name


@pytest.mark.parametrize(("language_pair", "system"), [("zh-en", "JDExploreAcademy"), ("en-zh", "Online-B")])
@pytest.mark.parametrize("reference_choice", ["A", "all"])
def test_chrf_equals_official_score(language_pair, system, reference_choice):
    [hypotheses] = read_sides(language_pair, "hyp", [system])
    chrf = score_chrf(hypotheses, read_sides(language_pair, "ref", REFERENCE_NAMES[reference_choice]))
    assert chrf == pytest.approx(read_official_scores(language_pair, f"chrf-{reference_choice}")[system], abs=1e-9)
