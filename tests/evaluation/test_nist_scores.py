"""WER against the expected results of NIST's SCTK.

The `.pra` files list the words that sclite selected from each alternation. Segments in which it matched a fragment
(`fi-`) or an optional word (`(c)`) are left out, since `wer` has no such options.
"""

import re
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

import pytest

from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.io.segments import iterate_aligned_segments, read_aligned_segments

SCTK_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data" / "sctk"
SEGMENT_PATTERN = re.compile(r"^id: \((.*)\)\nScores: \(#C #S #D #I\) (.*)\n(?:REF: (.*)\nHYP: (.*))?", re.MULTILINE)

pytestmark = pytest.mark.skipif(not SCTK_DIRECTORY.is_dir(), reason="../shared/data/sctk is missing")


def read_text(relative_path):
    return (SCTK_DIRECTORY / relative_path).read_text(encoding="utf-8")


def read_rows(relative_path):
    return [
        line.split() for line in read_text(relative_path).splitlines() if line.strip() and not line.startswith(";;")
    ]


def has_inexact_match(reference, hypothesis):
    """Matches are printed in lowercase, and an omitted optional word has no placeholder."""
    pairs = zip_longest(reference.split(), hypothesis.split(), fillvalue="")
    return any(first != second and first.islower() for first, second in pairs)


@pytest.mark.parametrize(("name", "segment_count"), [("test1", 51), ("test7_noD", 57), ("test7", 34)])
def test_counts_of_every_segment_equal_sclite(name, segment_count):
    segments = SEGMENT_PATTERN.findall(read_text(f"sclite/expected/{name}.pra"))
    segments = [segment for segment in segments if not has_inexact_match(*segment[2:])]
    assert len(segments) == segment_count
    for segment_id, counts, *texts in segments:
        matches, substitutions, deletions, insertions = map(int, counts.split())
        reference, hypothesis = (text.replace("*", "").lower() for text in texts)
        # The second segment makes the corpus valid where the reference is empty.
        statistics = collect_wer_statistics([hypothesis, "a"], [reference, "a"], normalize=False)
        expected_counts = [substitutions, insertions, deletions, matches + substitutions + deletions]
        assert statistics.counts[0].tolist() == expected_counts, segment_id


def test_csrnab_totals_equal_sclite():
    texts = read_aligned_segments([f"{SCTK_DIRECTORY}/sclite/csrnab.{side}" for side in ("hyp", "ref")])
    hypotheses, references = (list(map(str.lower, side)) for side in texts)
    scores = collect_wer_statistics(hypotheses, references, normalize=False).compute_scores()
    [total_row] = [row for row in read_rows("sclite/expected/test1.raw") if "Sum" in row]
    _, word_count, _, substitutions, deletions, insertions, _, _ = map(int, filter(str.isdecimal, total_row))
    assert (scores.substitutions, scores.deletions, scores.insertions) == (substitutions, deletions, insertions)
    assert (scores.reference_words, round(scores.wer, 1)) == (word_count, 12.0)


@pytest.mark.parametrize(("column_index", "name"), list(enumerate(["expected/rover", "sys1", "sys2", "sys3"])))
def test_wer_of_every_rover_speaker_equals_sclite(column_index, name):
    rows = iterate_aligned_segments([f"{SCTK_DIRECTORY}/rover/{item}" for item in (f"{name}.ctm", "ref.stm")])
    pairs = defaultdict(list)
    for (_, _, speaker, *_), pair in zip(read_rows("rover/ref.stm"), rows, strict=True):
        for label in (speaker, "Average"):
            pairs[label].append(pair)
    expected_rates = {
        row[1]: float(row[3 + 2 * column_index])
        for row in read_rows("rover/expected/Report.sys")
        if row[1:2] and row[1] in pairs
    }
    assert len(expected_rates) == len(pairs) == 9
    for label, expected_wer in expected_rates.items():
        scores = collect_wer_statistics(*zip(*pairs[label], strict=True), normalize=False).compute_scores()
        assert round(scores.wer, 1) == expected_wer, label
