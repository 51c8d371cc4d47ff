import pytest

from hf_robust_mt.text.language_detection import detect_text_language, warn_about_language

GERMAN = "Meine Schwester arbeitet in einer Bank und kommt sehr spät nach Hause."


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([GERMAN], "de"),
        ([GERMAN.upper()], "de"),
        (["bueno pues", "yo creo que", "mi hermana trabaja", "en un banco de la ciudad", "y vuelve muy tarde"], "es"),
        (["我妹妹在银行工作，每天很晚才回家。"], "zh"),
        ([], None),
        (["", "ok", "12:30"], None),
        (["la " * 100], None),
        (["https://example.com/eine/sehr/lange/adresse 4711 jemand@example.com"], None),
    ],
)
def test_language_is_detected_only_with_evidence(lines, expected):
    assert detect_text_language(lines) == expected


@pytest.mark.parametrize(("language", "expected"), [("en", True), ("deu_Latn", False), ("gsw", False), (None, False)])
def test_warning_needs_another_language_that_the_identifier_knows(language, expected, caplog):
    assert warn_about_language([GERMAN], language, subject="the text", role="source") is expected
    assert len(caplog.messages) == expected
