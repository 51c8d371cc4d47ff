import pytest

from hf_robust_mt.evaluation.degenerate_outputs import is_empty_output, is_looping_output


@pytest.mark.parametrize(
    "output",
    [
        "the the the the",
        "Well, I don't know. I don't know, i don't know",
        "a a a b a a a b a a a b",
        "我们的模型我们的模型，我们的模型很好",
        "的的的的的",
        "ha" * 12,
        "สวัสดี" * 12,
        "yes" + " ." * 12,
        "no " * 100_000,
    ],
    ids=lambda output: output[:20],
)
def test_loop_is_detected(output):
    assert is_looping_output(output, ["una frase sin repeticiones"])


@pytest.mark.parametrize(
    "output",
    ["", "no, no, no", "I know, I know", "1,000,000,000,000,000", "1" + "0" * 20, "谢谢大家", "a x a y a z a"],
)
def test_ordinary_text_is_not_a_loop(output):
    assert not is_looping_output(output)


@pytest.mark.parametrize(
    ("output", "related_text"),
    [
        ("yes yes yes yes yes", "sí sí sí sí"),
        ("I see, I see, I see", "ya ya ya"),
        ("谢谢，谢谢", "thank you, thank you"),
        ("哈" * 12, "ja " * 12),
        ("-" * 30, "-" * 30),
    ],
)
def test_repetition_in_a_related_text_is_not_a_loop(output, related_text):
    assert is_looping_output(output, ["other text"])
    assert not is_looping_output(output, ["other text", related_text])


def test_repetition_far_beyond_the_source_is_a_loop():
    assert is_looping_output("yes " * 30, ["sí sí sí sí"])


@pytest.mark.parametrize(
    ("output", "source", "expected"),
    [("", "hola", True), (" .", "你好", True), ("", " ", False), ("", "...", False), ("好", "good", False)],
)
def test_empty_output_requires_a_source_with_words(output, source, expected):
    assert is_empty_output(output, source) == expected
