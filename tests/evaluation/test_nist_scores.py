"""WER against the expected results of NIST's SCTK.

`wer` does not parse sclite's markup, so these tests resolve it: the `.pra` files list the words that sclite selected
from each alternation. Segments in which it matched a fragment (`fi-`) or an optional word (`(c)`) are left out.
"""

import re
from collections import defaultdict
from itertools import product, zip_longest
from pathlib import Path

import pytest

from hf_robust_mt.evaluation.wer import collect_wer_statistics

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


def select_alternative(hypothesis, reference):
    """Resolve each `{ a / b }` to give the fewest errors and then the most words. `@` is empty."""
    choices = [part.replace("@", "").split("/") for part in re.split("[{}]", reference)]
    candidates = list(map(" ".join, product(*choices)))
    counts = collect_wer_statistics([hypothesis] * len(candidates), candidates, normalize=False).counts
    return candidates[min(range(len(candidates)), key=lambda index: (counts[index, :3].sum(), -counts[index, 3]))]


def test_csrnab_totals_equal_sclite():
    hypotheses, references = (
        [" ".join(row[:-1]).lower() for row in read_rows(f"sclite/csrnab.{side}")] for side in ("hyp", "ref")
    )
    references = list(map(select_alternative, hypotheses, references))
    scores = collect_wer_statistics(hypotheses, references, normalize=False).compute_scores()
    [total_row] = [row for row in read_rows("sclite/expected/test1.raw") if "Sum" in row]
    _, word_count, _, substitutions, deletions, insertions, _, _ = map(int, filter(str.isdecimal, total_row))
    assert (scores.substitutions, scores.deletions, scores.insertions) == (substitutions, deletions, insertions)
    assert (scores.reference_words, round(scores.wer, 1)) == (word_count, 12.0)


@pytest.mark.parametrize(("column_index", "name"), list(enumerate(["expected/rover", "sys1", "sys2", "sys3"])))
def test_wer_of_every_rover_speaker_equals_sclite(column_index, name):
    timed_words = defaultdict(list)
    for recording, _, start, duration, word, *_ in read_rows(f"rover/{name}.ctm"):
        timed_words[recording].append((float(start) + float(duration) / 2, word))
    pairs = defaultdict(list)
    for recording, _, speaker, start, end, _, *words in read_rows("rover/ref.stm"):
        hypothesis = " ".join(word for time, word in timed_words[recording] if float(start) <= time < float(end))
        for label in (speaker, "Average"):
            pairs[label].append((hypothesis, select_alternative(hypothesis, " ".join(words))))
    expected_rates = {
        row[1]: float(row[3 + 2 * column_index])
        for row in read_rows("rover/expected/Report.sys")
        if row[1:2] and row[1] in pairs
    }
    assert len(expected_rates) == len(pairs) == 9
    for label, expected_wer in expected_rates.items():
        scores = collect_wer_statistics(*zip(*pairs[label], strict=True), normalize=False).compute_scores()
        assert round(scores.wer, 1) == expected_wer, label
