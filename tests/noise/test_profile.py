import gzip
import json
import pickle
import random
from collections import Counter

import pytest

from hf_robust_mt import InputError, NoiseConfig, NoiseModel, NoiseProfile
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.noise.calibration import fit_profile
from hf_robust_mt.noise.similar_phrases import SimilarPhraseSampler

WORDS = ["we", "met", "near", "the", "old", "bridge", "today", "and", "talked", "about", "ice", "cream"]
ERRORS = {"ice cream": "i scream", "today": "to day", "the ": "", "near": "uh near", "bridge": "fridge"}


def create_transcripts(count, seed):
    rng = random.Random(seed)
    return [" ".join(WORDS[rng.randrange(5) : rng.randrange(6, 13)]) for _ in range(count)]


def recognise_texts(texts, seed):
    """Half of the segments are free of errors."""
    rng, outputs = random.Random(seed), []
    for text in texts:
        for source, output in ERRORS.items() if rng.random() < 0.5 else ():
            text = text.replace(source, output) if rng.random() < 0.5 else text
        outputs.append(text)
    return outputs


def calibrate_profile(outputs, transcripts):
    return fit_profile(collect_wer_statistics(outputs, transcripts, normalize=True).alignments, outputs)


def measure_errors(outputs, transcripts):
    """Return the rates of the three edit types, and the share of error-free segments."""
    counts = collect_wer_statistics(outputs, transcripts, normalize=True).counts
    return counts[:, :3].sum(axis=0) / counts[:, 3].sum(), (counts[:, :3].sum(axis=1) == 0).mean()


def simulate_errors(profile, texts, tau=None):
    model = NoiseModel.from_texts(texts, NoiseConfig.from_profile(profile, tau))
    return [model.apply_noise(text, seed=1, index=index) for index, text in enumerate(texts)]


@pytest.fixture(scope="module")
def profile():
    transcripts = create_transcripts(1000, seed=0)
    return calibrate_profile(recognise_texts(transcripts, seed=1), transcripts)


def test_simulated_errors_match_held_out_errors(profile):
    transcripts = create_transcripts(4000, seed=2)
    outputs = simulate_errors(profile, transcripts)
    expected_rates, expected_fraction = measure_errors(recognise_texts(transcripts, seed=3), transcripts)
    rates, error_free_fraction = measure_errors(outputs, transcripts)
    assert rates == pytest.approx(expected_rates, abs=0.012)
    assert error_free_fraction == pytest.approx(expected_fraction, abs=0.04)
    assert all(sum(output in text for text in outputs) > 50 for output in ("i scream", "to day", "uh near", "fridge"))
    assert sum("we met" in text for text in outputs) > 0.95 * sum("we met" in text for text in transcripts)


@pytest.mark.parametrize("tau", [0.0, 0.03, 0.25])
def test_tau_is_the_expected_edit_rate(profile, tau):
    transcripts = create_transcripts(4000, seed=2)
    rates, _ = measure_errors(simulate_errors(profile, transcripts, tau), transcripts)
    assert rates.sum() == pytest.approx(tau, rel=0.1)


def test_unselected_words_keep_their_case_and_marks(profile):
    outputs = simulate_errors(profile, ['Today,  "we" met ice cream?'] * 300 + [""], tau=0.3)
    assert {'To day,  "we" met ice cream?', 'Today,  "we" met i scream?', 'Today,  "we" met ice cream?', ""} <= {
        *outputs
    }


def test_back_off_follows_the_sound_across_word_boundaries():
    phrases = ["a name", "an aim", "the house", "in time", "a game", "our dog", "under stand"]
    sampler, rng = SimilarPhraseSampler({tuple(phrase.split()): 1 for phrase in phrases}), random.Random(0)
    for source, expected in [(("a", "name"), ("an", "aim")), (("understand",), ("under", "stand"))]:
        assert Counter(sampler.sample_phrase(source, rng=rng) for _ in range(100)).most_common(1)[0][0] == expected


def test_chinese_substitutions_follow_pinyin():
    profile = calibrate_profile(["他门来了", "你好"] * 20, ["他们来了", "你好"] * 20)
    outputs = simulate_errors(profile, ["是"] * 300 + ["事狗猫书水"], tau=0.5)
    assert Counter(output for output in outputs[:300] if output != "是").most_common(1)[0][0] == "事"
    assert " " not in "".join(outputs)


def test_error_free_recogniser_gives_no_noise():
    profile = calibrate_profile(["a b", "uh"], ["A b.", ""])
    assert simulate_errors(profile, ["a b"]) == ["a b"]
    with pytest.raises(InputError, match="no errors"):
        NoiseConfig.from_profile(profile, 0.1)


def test_profile_may_be_compressed_utf16(profile, tmp_path):
    (path := tmp_path / "profile.json.gz").write_bytes(gzip.compress(profile.format_json().encode("utf-16")))
    assert NoiseProfile.from_file(path) == profile


def test_file_and_pickle_preserve_the_noise(profile, tmp_path):
    path = tmp_path / "profile.json"
    path.write_text("\ufeff" + profile.format_json().replace("\n", "\r\n"), encoding="utf-8")
    assert NoiseProfile.from_file(path) == profile
    texts = create_transcripts(50, seed=4)
    model = pickle.loads(pickle.dumps(NoiseModel.from_texts(texts, NoiseConfig.from_profile(path))))
    assert [model.apply_noise(text, seed=1, index=i) for i, text in enumerate(texts)] == simulate_errors(profile, texts)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "version is 2"),
        ({"format": "other"}, "'format'"),
        ({"edit_rate": "0.1"}, "edit_rate"),
        ({"dispersion": float("nan")}, "dispersion"),
        ({"word_counts": {"a": 0}}, "word_counts"),
        ({"confusions": [["zebra", "zebra", "a", 1]]}, r"confusions\[0\]"),
        ({"confusions": [["we", "we", "\ud800", 1]]}, "surrogate"),
        ({"confusions": [3]}, "cannot read"),
        ({"extra": 1}, "extra"),
    ],
)
def test_invalid_file_is_rejected(profile, tmp_path, changes, message):
    path = tmp_path / "profile.json"
    path.write_text(json.dumps(json.loads(profile.format_json()) | changes))
    with pytest.raises(InputError, match=message):
        NoiseProfile.from_file(path)
