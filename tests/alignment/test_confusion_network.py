from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.alignment.confusion_network import build_confusion_network


@given(st.lists(st.lists(st.sampled_from(["to", "too", "red", "a"]), max_size=8), max_size=5), st.booleans())
def test_each_hypothesis_is_a_path(hypotheses, has_times):
    times = [[2.0 * index for index in range(len(words))] for words in hypotheses] if has_times else None
    paths = [[] for _ in hypotheses]
    for slot in build_confusion_network(hypotheses, times):
        entries = [(word, *entry) for word, items in slot.entries.items() for entry in items]
        assert len({entry[1] for entry in entries}) == len(entries) == slot.entry_count
        for word, hypothesis_index, word_index in entries:
            paths[hypothesis_index].append((word_index, word))
    assert paths == [list(enumerate(words)) for words in hypotheses]


def test_similar_spellings_share_a_slot():
    slots = build_confusion_network([["we", "walked", "home"], ["we", "uh", "walk", "to", "home"]])
    assert [list(slot.entries) for slot in slots] == [["we"], ["uh"], ["walked", "walk"], ["to"], ["home"]]


def test_large_gap_is_divided():
    assert len(build_confusion_network([["a"] * 200, ["b"] * 200])) == 200
