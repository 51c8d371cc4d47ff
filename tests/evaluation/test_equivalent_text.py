"""Differences that a reader cannot see change no score, and each script is scored by its words."""

import json
import unicodedata

import pytest
from sacrebleu.metrics import BLEU

from hf_robust_mt.alignment.resegmentation import resegment_text
from hf_robust_mt.evaluation.consensus import compute_agreements
from hf_robust_mt.evaluation.scores import collect_system_statistics, score_bleu, score_corpus
from hf_robust_mt.evaluation.significance import compare_systems
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.io.cue_layout import CueLimits, wrap_cue_text
from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.noise.config import NoiseConfig
from hf_robust_mt.noise.model import NoiseModel
from hf_robust_mt.punctuation.scoring import score_punctuation
from hf_robust_mt.rescoring.tuning import tune_weights

WORDS_BY_LANGUAGE = {
    "th": ["ฉัน", "จะ", "ไป", "ตลาด", "กับ", "เพื่อน"],
    "lo": ["ຂ້ອຍ", "ຈະ", "ໄປ", "ຕະຫຼາດ", "ກັບ", "ແມ່"],
    "km": ["ខ្ញុំ", "ចូលចិត្ត", "អាន", "សៀវភៅ"],
    "my": ["ကျွန်တော်", "စာအုပ်", "ဖတ်", "တယ်"],
    "bo": ["ང་", "བོད་", "སྐད་", "ཤེས་"],
}
THAI_TEXT = "".join(WORDS_BY_LANGUAGE["th"])
TEXT = "Él comió más café, 한국 también."
EQUIVALENT_TEXTS = [
    unicodedata.normalize("NFD", TEXT),
    TEXT.replace(" ", "\u00a0"),
    TEXT.replace("mi", "m\u00adi").replace("ca", "c\u2060a"),
    "\u200f" + TEXT.replace(" ", "\u200b \u202a") + "\u202c",
]


def compute_wer(hypothesis, reference, *, normalize=False):
    return collect_wer_statistics([hypothesis], [reference], normalize=normalize).compute_scores().wer


@pytest.mark.parametrize("language", WORDS_BY_LANGUAGE)
@pytest.mark.parametrize("separator", ["", " ", "\u200b"])
def test_optional_spaces_are_no_errors(language, separator):
    words = WORDS_BY_LANGUAGE[language]
    hypothesis, reference = separator.join(words), "".join(words)
    for target_language in (None, language):
        scores = score_corpus([hypothesis], [[reference]], target_language=target_language)
        assert (scores.bleu, scores.chrf) == (100, 100)
        assert "|eff:no|tok:icu-" in scores.signature
    for normalize in (False, True):
        assert compute_wer(hypothesis, reference, normalize=normalize) == 0
        wer = compute_wer(separator.join([*words[:-1], words[0]]), reference, normalize=normalize)
        assert wer == pytest.approx(100 / len(words))


def test_thai_bleu_equals_sacrebleu_on_the_words(run_main):
    words = WORDS_BY_LANGUAGE["th"]
    files = {"output": "".join(words[:-1]) + "แม่, OK\n", "reference": THAI_TEXT + ", OK\n"}
    expected = BLEU().corpus_score([" ".join(words[:-1]) + " แม่, OK"], [[" ".join(words) + ", OK"]]).score
    summary = json.loads(run_main("evaluate --hypothesis output --reference reference --json", files))
    assert summary["bleu"] == pytest.approx(expected)
    assert "|words:icu-" in run_main("wer --hypothesis output --reference reference")


def test_thai_is_cut_between_words():
    assert wrap_cue_text(THAI_TEXT, CueLimits(line_length=10)).split() == ["ฉันจะไป", "ตลาดกับ", "เพื่อน"]
    assert resegment_text(THAI_TEXT, ["ฉันจะไปตลอด", "กับเพื่อน"]) == ["ฉันจะไปตลาด", "กับเพื่อน"]


def test_line_can_end_inside_a_dictionary_word():
    references = ["ฉันมาถึงแล้วปลอด", "ภัยธรรมชาติน่ากลัว"]
    assert resegment_text("".join(references), references) == references


def test_thai_noise_has_the_rate_of_the_profile(run_main):
    files = {"asr": f"{THAI_TEXT}\n{THAI_TEXT.replace('ตลาด', 'ทะเล')}\n" * 50, "text": f"{THAI_TEXT}\n" * 100}
    run_main("calibrate --asr asr --transcript text --output profile.json", files)
    lines = run_main("noise --input text --noise profile.json").splitlines()
    wer = collect_wer_statistics(lines, [THAI_TEXT] * 100, normalize=True).compute_scores().wer
    assert wer == pytest.approx(100 / 12, abs=3)


def test_thai_noise_edits_single_words():
    model = NoiseModel.from_texts([THAI_TEXT], NoiseConfig(tau=0.1))
    lines = [model.apply_noise(THAI_TEXT, seed=0, index=index) for index in range(200)]
    assert 4 < collect_wer_statistics(lines, [THAI_TEXT] * 200, normalize=True).compute_scores().wer < 14
    assert " " not in "".join(lines)


@pytest.mark.parametrize("text", EQUIVALENT_TEXTS)
def test_equivalent_text_has_perfect_scores(text):
    for hypothesis, reference in ((text, TEXT), (TEXT, text)):
        scores = score_corpus([hypothesis], [[reference]])
        assert (scores.bleu, scores.chrf) == (100, 100)
        assert compute_wer(hypothesis, reference) == compute_wer(hypothesis, reference, normalize=True) == 0
        assert score_punctuation([hypothesis], [reference])["overall"].f1 == 100
        assert compute_agreements([hypothesis, reference], [0.5, 0.5]).tolist() == [1, 1]
        for metric, expected in (("bleu", 100), ("chrf", 100), ("wer", 0)):
            assert tune_weights([[NBestRow(hypothesis, 0)]], [[reference]], metric=metric).tuned_score == expected
    assert resegment_text(f"{text} {text}", [TEXT, TEXT]) == [text, text]


def test_equivalent_text_calibrates_no_noise(run_main):
    files = {"asr": "\n".join(EQUIVALENT_TEXTS), "text": f"{TEXT}\n" * len(EQUIVALENT_TEXTS)}
    assert json.loads(run_main("calibrate --asr asr --transcript text", files))["edit_rate"] == 0


def test_signature_records_that_text_was_changed():
    [changed], [unchanged] = (collect_system_statistics([[text]], [[TEXT]]) for text in (EQUIVALENT_TEXTS[0], TEXT))
    assert changed.signature == unchanged.signature + "|unicode:canonical"
    assert compare_systems(changed, unchanged).delta == 0


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        ("DIE STRASSE", "die Straße", 0),
        ("die Masse", "die Maße", 50),
        ("İstanbul IŞIK Işık KIRMIZI İYİ", "istanbul ışık ışık kırmızı iyi", 0),
        ("kir", "kır", 100),
        ("οδοσ ΟΔΟΣ ΔΡΟΜΟΣ", "οδος οδος δρόμος", 0),
        ("well\u2011known", "well-known", 0),
        ("ท\u0e4d\u0e32งาน", "ทำงาน", 0),
    ],
)
def test_normalization_ignores_only_case_and_variants(hypothesis, reference, expected):
    assert compute_wer(hypothesis, reference, normalize=True) == expected
    assert compute_wer(reference, hypothesis, normalize=True) == expected


def test_short_segments_use_the_effective_order():
    references = ["turn left", "", "stop the car"]
    scores = score_bleu(references, [references])
    assert (scores.bleu, "|eff:yes|" in scores.signature) == (100, True)
    hypotheses = ["turn right", "", "stop the car"]
    expected = BLEU(effective_order=True).corpus_score(hypotheses, [references]).score
    assert score_bleu(hypotheses, [references]).bleu == pytest.approx(expected)
    assert score_bleu(["stop the car"], [["stop the car now"]]).bleu == 0  # As in sacreBLEU.


def test_group_of_short_segments_scores_100(run_main):
    files = {"text": "yes\nwe walk home at night\n", "labels": "short\nlong\n"}
    summary = json.loads(run_main("evaluate --hypothesis text --reference text --group-by labels --json", files))
    assert [group["bleu"] for group in summary["groups"]] == [100, 100]
    assert "|eff:no|" in summary["signature"]
