import csv
from pathlib import Path

import pytest

from hf_robust_mt.evaluation.scores import score_corpus
from hf_robust_mt.io.segments import read_aligned_segments

WMT22_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data" / "wmt22"

pytestmark = pytest.mark.skipif(not WMT22_DIRECTORY.is_dir(), reason="../shared/data/wmt22 is missing")


def read_official_scores(language_pair, system):
    with (WMT22_DIRECTORY / "automatic-scores.tsv").open(encoding="utf-8") as stream:
        rows = csv.DictReader(stream, delimiter="\t")
        return {
            row["metric"]: float(row["score"])
            for row in rows
            if (row["pair"], row["system"]) == (language_pair, system)
        }


def score_system(language_pair, system, reference_names):
    file_stems = [f"hyp.{system}", *(f"ref.{name}" for name in reference_names)]
    paths = [str(WMT22_DIRECTORY / language_pair / f"{stem}.{language_pair[-2:]}") for stem in file_stems]
    hypotheses, *reference_sets = read_aligned_segments(paths)
    return score_corpus(hypotheses, reference_sets)


# Ties in chrF select the first reference, and the official scores correspond to the order B, A.
@pytest.mark.parametrize(("language_pair", "system"), [("zh-en", "JDExploreAcademy"), ("en-zh", "Online-B")])
@pytest.mark.parametrize(("metric_suffix", "reference_names"), [("A", ["A"]), ("all", ["B", "A"])])
def test_scores_equal_official_wmt22_scores(language_pair, system, metric_suffix, reference_names):
    official_scores = read_official_scores(language_pair, system)
    scores = score_system(language_pair, system, reference_names)
    assert scores.bleu == pytest.approx(official_scores[f"bleu-{metric_suffix}"], abs=1e-9)
    assert scores.chrf == pytest.approx(official_scores[f"chrf-{metric_suffix}"], abs=1e-9)
