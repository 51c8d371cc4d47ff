from hf_robust_mt.evaluation.bins import assign_wer_bins
from hf_robust_mt.evaluation.wer import collect_wer_statistics


def test_every_segment_is_in_one_bin_with_finite_bounds():
    pairs = [
        ("Yes.", "yes"),
        ("", ""),
        ("a " * 9, "a " * 10),
        ("a " * 8, "a " * 9),
        ("", "a"),
        ("uh", ""),
        ("x y z", "a"),
        ("uh uh", ""),
    ]
    bins = assign_wer_bins(collect_wer_statistics(*zip(*pairs, strict=True), normalize=True))
    assert [(item.label, item.wer_from, item.wer_to, item.segment_indices.tolist()) for item in bins] == [
        ("0", 0, 0, [0, 1]),
        ("0-10", 0, 10, [2]),
        ("10-20", 10, 20, [3]),
        ("75-100", 75, 100, [4, 5]),
        (">100", 100, 300, [6, 7]),
    ]
