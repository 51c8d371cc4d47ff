from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.alignment.edits import align_words
from hf_robust_mt.experiments.robustness_errors import AlignedSpan, Confusion, count_confusions, create_excerpt

word_lists = st.lists(st.sampled_from(["to", "too", "two"]), max_size=12)


@given(transcript_words=word_lists, asr_words=word_lists)
def test_excerpt_of_a_short_segment_has_every_word(transcript_words, asr_words):
    spans = create_excerpt(align_words(transcript_words, asr_words))
    assert [word for span in spans for word in span.transcript.split()] == transcript_words
    assert [word for span in spans for word in span.asr.split()] == asr_words
    assert all(span.is_error == (span.transcript != span.asr) for span in spans)


def test_excerpt_of_a_long_segment_includes_its_first_error():
    words = [f"w{index}" for index in range(2000)]
    spans = create_excerpt(align_words(words, [*words[:900], "error", *words[901:]]))
    assert [span for span in spans if span.is_error] == [AlignedSpan("w900", "error", is_error=True)]
    assert spans[0].asr == spans[-1].asr == "…"
    assert sum(len(span.asr.split()) for span in spans[1:-1]) == 120


def test_chinese_excerpt_has_no_spaces():
    spans = create_excerpt(align_words(list("我去学校"), list("我去学习")))
    assert [(span.transcript, span.asr) for span in spans] == [("我去学", "我去学"), ("校", "习")]


def test_confusions_are_sorted_by_count():
    pairs = [("a b", "a c"), ("a d", "a e"), ("d", "e"), ("a b", "a"), ("a", "uh a")]
    confusions = count_confusions(align_words(transcript.split(), asr.split()) for transcript, asr in pairs)
    assert confusions.substitutions == [Confusion("d", "e", 2), Confusion("b", "c", 1)]
    assert confusions.deletions == [Confusion("b", None, 1)]
    assert confusions.insertions == [Confusion(None, "uh", 1)]
