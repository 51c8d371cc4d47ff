import pytest

from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.speech.sentences import split_timed_sentences


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (None, "She is 25.|Her brother met Dr. Smith."),
        ("de", "Er kam am 3. Oktober, z. B. heute.|Gut."),
        ("zh", "你 好。|再 见。"),
    ],
)
def test_timed_words_have_the_boundaries_of_text(language, text):
    words = [TimedWord(word, index, index + 1) for index, word in enumerate(text.replace("|", " ").split())]
    sentences = split_timed_sentences(words, language=language)
    assert [" ".join(word.text for word in sentence) for sentence in sentences] == text.split("|")
