"""The tests use real vocabularies, and a scripted function where they need a certain output of the model."""

import string

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_robust_mt import RobustMTConfig, RobustMTForConditionalGeneration, TokenizerConfig, Translator, train_tokenizer
from hf_robust_mt.text.literals import INDIVISIBLE_TEXT, LITERAL
from hf_robust_mt.translation.candidates import Candidate
from hf_robust_mt.translation.protection.number_forms import iterate_number_patterns
from hf_robust_mt.translation.protection.number_words import NumberWords

COMMON_TEXT = f"Tom John David 30 20 15 2013 0123456789 1,0 1:0 1-0 $ % {string.ascii_letters} it's . , ? !"
TEXTS = {
    "en": f"{COMMON_TEXT} two three four five six seven the sun is shining cafe Spain",
    "es": f"{COMMON_TEXT} dos tres cuatro cinco seis siete el niño vive en España aquí está ó ú",
    "de": f"{COMMON_TEXT} zwei drei vier fünf sechs sieben ä ö ß",
    "zh": "我 买 了 一 个 手 机 住 在 汤 姆 二 三 四 五 六 七 八 九 十 人 有 亿 月 是 。 ，"
    " 0123456789 30 20 Tom abcdefghijklmnop",
}
SPANS = [
    *("Dvořák", "Łódź", "łódź", "東京", "слон", "m²", "½", "Acme™", "¥500", "< 5", "🍕", "👩‍👩‍👧", "→", "{name}"),
    *("https://example.org/~a/b_(c)?d=1&e=F", "anna.k@example.org", "/usr/bin/run.sh", r"C:\Users\a.txt", "@maria_92"),
    *(
        "AB-1234",
        "v2.3.1",
        "2021-03-04T10:00:00Z",
        "iPhone",
        "4,827",
        "3:30",
        "-5",
        "47%",
        "555-123-4567",
        "12/05/2021",
    ),
    *("+1 (555) 123-4567", "80kg", "12b"),
]


def create_translator(source_language, target_language, translate_text=None, **tokenizer_options):
    """Return a random LSTM. `translate_text` replaces its search, and returns a text or a list of texts."""
    texts = ([TEXTS[language]] * 20 for language in (source_language, target_language))
    tokenizer = train_tokenizer(*texts, TokenizerConfig(**tokenizer_options))
    sizes = {"embedding_size": 8, "encoder_hidden_size": 8, "decoder_hidden_size": 16}
    config = RobustMTConfig(vocab_size=tokenizer.vocab_size, target_vocab_size=tokenizer.target_vocab_size, **sizes)
    translator = Translator(RobustMTForConditionalGeneration(config), tokenizer)
    translator.sources = []

    def create_candidates(source):
        translator.sources.append(source)
        texts = [result] if isinstance(result := translate_text(source), str) else result
        return [
            Candidate(text=text, score=-rank, log_probability=-2 * rank, token_count=2, is_truncated=False)
            for rank, text in enumerate(texts, 1)
        ]

    if translate_text:
        translator._decoder.decode_sentences = lambda sources, *_: list(map(create_candidates, sources))
    return translator


def translate_line(translator, line):
    return translator.translate_segments([line])[0]


@pytest.fixture(scope="module")
def t5_small():
    try:
        return Translator.from_pretrained("google-t5/t5-small", target_language="de", device="cpu")
    except Exception as error:
        pytest.skip(f"google-t5/t5-small is not available: {error}")


def test_t5_keeps_names_symbols_and_sentences(t5_small):
    expected = {
        "Mr. Dvořák lives in Łódź.": "Herr Dvořák lebt in Łódź.",
        "The sign says 東京.": "Das Zeichen sagt 東京.",
        "It costs ¥500.": "Es kostet ¥500.",
        "The value is < 5.": "Der Wert beträgt < 5.",
        "♪♪": "♪♪",
        "北京欢迎你": "北京欢迎你",
        "THE POLICE CLOSED THE ROAD AFTER THE STORM.": "DIE POLIZEI SCHLOSS DIE STRASSE NACH DEM STURM.",
        "She is 25. Her brother works in a bank.": "Sie ist 25 Jahre alt. Ihr Bruder arbeitet in einer Bank.",
        "THE SIGN SAYS 東京.": "DAS ZEICHEN SAGT 東京.",
        "THE ROAD IS 5 km LONG.": "DIE STRASSE IST 5 km LANG.",
        "John: THE POLICE CLOSED THE ROAD.": "John: die Polizei schloss die Straße.",
        "He said <unk> to me.": "Er sagte zu mir.",
        "<unk> he is here": "er ist hier",
        "I paid 1,000.5 dollars at 3:30 pm.": "Ich zahlte 1000,5 Dollar um 15:30 Uhr.",
    }
    assert t5_small.translate_segments(expected) == list(expected.values())


@pytest.mark.parametrize("kind", ["bpe", "word", "ensemble", "t5", "marian", "nllb"])
def test_every_candidate_of_a_random_model_has_each_span_once(kind, request):
    if kind in {"bpe", "word", "ensemble"}:
        translator = create_translator("en", "de", vocabulary_type="word" if kind == "word" else "bpe")
        pair = (translator.model, translator.tokenizer)
        translator = Translator(*pair, other_models=[pair] if kind == "ensemble" else [])
    else:
        languages = {"source_language": "eng_Latn", "target_language": "deu_Latn"} if kind == "nllb" else {}
        translator = Translator.from_pretrained(request.getfixturevalue(f"{kind}_directory"), device="cpu", **languages)
    lines = [f"the {span} is" for span in SPANS]
    for span, candidates in zip(SPANS, translator.generate_n_best_lists(lines, n_best=2, num_beams=2), strict=True):
        expected = "4.827" if (kind, span) == ("nllb", "4,827") else span  # Only this model states its languages.
        assert [candidate.text.count(expected) for candidate in candidates] == [1] * len(candidates)


def test_trained_model_translates_the_rest_in_any_batch(model_directory):
    translator = Translator.from_pretrained(model_directory, device="cpu")
    lines = ["Red dog sees Łódź.", "♪ Good night ♪", "RED DOG SEES BLUE CAT.", "Green 4,827 bird?", "Good night."]
    expected = [
        "Rot hund sieht Łódź.",
        "♪ Gut nacht ♪",
        "ROT HUND SIEHT BLAU KATZE.",
        "Grün 4,827 vogel?",
        "Gut nacht.",
    ]
    assert translator.translate_segments(lines) == expected
    assert translator.translate_segments(lines[::-1], batch_size=1) == expected[::-1]
    assert [candidates[0].text for candidates in translator.generate_n_best_lists(lines, n_best=4)] == expected


@pytest.mark.parametrize(
    "line",
    [
        "♪♪",
        "♪  ♪",
        "北京欢迎你。你好！",
        "...",
        "- ?",
        "12345",
        "1,000.5",
        "https://a.example/b",
        "Łódź",
        "FBI, CIA",
        "a + b = c",
        "😀",
        "[♪]",
        "1 2 3 x",
        "我喜欢 Python 和 Java",
    ],
)
def test_line_without_translatable_text_is_copied(line):
    translator = create_translator("en", "de", lambda _: "invented")
    assert translator.generate_n_best_lists([line], n_best=3)[0] == [
        Candidate(text=line, score=0, log_probability=0, token_count=0, is_truncated=False)
    ]
    assert translator.sources == []


@pytest.mark.parametrize(
    ("line", "expected_sources", "expected"),
    [
        ("♪ The sun is shining ♪", ["The sun is shining"], "♪ Ja ♪"),
        ("♪ The sun ♪ ♪ is shining ♪", ["The sun", "is shining"], "♪ Ja ♪ ♪ Ja ♪"),
        ("- Yes. - No.", ["Yes.", "No."], "- Ja. - Ja."),
        (">> 1. Yes. 😀", ["Yes."], ">> 1. Ja. 😀"),
        ("[door closes] Who? (Laughter)", ["door closes", "Who?", "Laughter"], "[Ja] Ja. (Ja)"),
        ("<i>Yes.</i>", ["Yes."], "<i>Ja.</i>"),
        ("THE SUN IS SHINING.", ["The sun is shining."], "JA."),
        ("McDONALD SAYS THE SUN IS SHINING.", ["McDONALD says the sun is shining."], "JA."),
        ("Tom: THE SUN IS SHINING.", ["Tom: the sun is shining."], "Ja."),
        ("<unk> the sun", ["the sun"], "Ja."),
        ("IT'S TOM.", ["It's tom."], "JA."),
        ("I don’t say “no” — ever…", ["I don’t say “no” — ever…"], "Ja."),
    ],
)
def test_marks_and_capitals_stay_outside_the_model(line, expected_sources, expected):
    translator = create_translator("en", "de", lambda _: "Ja.")
    assert (translate_line(translator, line), translator.sources) == (expected, expected_sources)


@pytest.mark.parametrize(
    "line",
    [
        "SEE https://example.org/Path WITH DVOŘÁK.",
        "Tom met São Paulo's mayor and Tom.",
        "We (my friend) saw <b>three</b> cars.",
        "It is 25 m² or -5 °C on the 21st.",
        "THE SUN IS 5 km FROM DİYARBAKIR AND слон.",
        "The *big* sun is 🍕 and x ≤ 10.",
    ],
)
def test_model_that_copies_reproduces_the_line(line):
    assert translate_line(create_translator("en", "de", lambda source: source), line) == line


@pytest.mark.parametrize(
    ("first_output", "expected"),
    [
        ("Es sind 4.827 da.", "Es sind 4.827 da."),
        ("Es sind 4.872 da.", "Nun 4,827 da."),
        ("Es sind da.", "Nun 4,827 da."),
        ("Es sind 4.827 und 4,827 da.", "Nun 4,827 da."),
        ("Es sind 4.827 und 99 da.", "Nun 4,827 da."),
        (["Es sind da.", "Da sind 4827."], "Da sind 4827."),
    ],
)
def test_changed_number_is_translated_another_way(first_output, expected):
    def translate_text(source):
        return first_output if "4,827" in source else f"Nun {regex.search(r'\d+', source)[0]} da."

    assert translate_line(create_translator("en", "de", translate_text), "There are 4,827.") == expected


@pytest.mark.parametrize(
    ("languages", "number", "expected"),
    [
        ("en de", "4,827", "4.827"),
        ("en de", "3.141", "3,141"),
        ("en de", "1,250.50", "1,250.50"),
        ("es en", "1.000", "1,000"),
        ("es en", "4,827", "4,827"),
    ],
)
def test_restored_number_keeps_its_value_in_the_target_language(languages, number, expected):
    translator = create_translator(*languages.split(), lambda source: "Ja." if number in source else source)
    coverage = translator._protector.coverage
    coverage.source_language, coverage.target_language = languages.split()
    assert translate_line(translator, f"Tom {number} Tom.") == f"Tom {expected} Tom."


def test_restored_abbreviation_does_not_double_the_period():
    translator = create_translator("en", "de", lambda source: "Ja." if ":" in source else f"{source}.")
    assert translate_line(translator, "It is 5:30 p.m.") == "It is 5:30 p.m."


def test_n_best_list_has_only_valid_rows_with_their_scores():
    translator = create_translator("en", "de", lambda _: ["Es sind 52.", "Es sind 25.", "Nichts.", "Da sind 25."])
    [candidates] = translator.generate_n_best_lists(["There are 25."], n_best=4)
    assert [(item.text, item.score) for item in candidates] == [("Es sind 25.", -2), ("Da sind 25.", -4)]


def test_stock_model_translates_the_clauses_of_a_lost_span_separately(t5_directory):
    translator = Translator.from_pretrained(t5_directory, device="cpu")
    translator._decoder.decode_sentences = lambda sources, *_: [
        [Candidate(text=source.split(",")[0], score=-1, log_probability=-1, token_count=1, is_truncated=False)]
        for source in sources
    ]
    assert translate_line(translator, "we came, and saw /a/b there") == "we came, and saw /a/b there"


@pytest.mark.parametrize(
    ("languages", "line", "output", "expected"),
    [
        ("es en", "El niño está aquí.", "The boy is here.", None),
        ("es en", "Vive en España.", "He lives in Spain.", None),
        ("es en", "Es una vergüenza.", "It is a shame.", None),
        ("es en", "Núñez vive aquí.", "Nunez lives here.", "Núñez lives here."),
        ("es en", "Aquí vive Núñez.", "Tom lives here.", "Núñez lives here."),
        ("en es", "The cafe has 2 doors and 47% more.", "El bar tiene dos puertas y un 47 por ciento más.", None),
        ("en es", "The café has two doors for $5.", "El bar tiene 2 puertas por 5 dólares.", None),
        ("zh en", "我住在鑫。", "I live in Xin.", None),
        ("zh en", "5月有3亿人。", "In May there were 300 million people.", None),
        ("zh en", "我买了一个NBA手机。", "I bought a Tom phone.", "I bought a NBA phone."),
        ("en zh", "Dvořák is here.", "汤姆在。", "Dvořák在。"),
    ],
)
def test_legitimate_translation_is_kept(languages, line, output, expected):
    translator = create_translator(*languages.split(), lambda source: "汤姆。" if source == "Tom" else output)
    assert translate_line(translator, line) == (expected or output)


@pytest.mark.parametrize(
    ("number", "following_text", "language", "valid_texts", "invalid_texts"),
    [
        ("1,000.5", "", "de", "1.000,5|1 000,5|1000,50", "1.000|1,000,5|10005|100,05|21.000,5"),
        ("3.5", "", "de", "3,5", "35|3|3,55"),
        ("3:30", " pm", "de", "15:30 Uhr|15.30|3:30|15h30", "16:30|3:00|15 Uhr"),
        ("1990", "s", "es", "1990er|los 90|años noventa", "1980|19"),
        ("2", "", "de", "zwei|Zweiter|zweimal|2.", "20|zweiundzwanzig|zweihundert|1,2"),
        ("20", "", "en", "twenty|20th", "twenty-five|one hundred twenty|200"),
        ("-5", "", "de", "−5|minus fünf", "5"),
        ("1.5", " million", "zh", "150万|1,500,000|1.5", "15万|150"),
        ("12/05/2021", "", "de", "05.12.2021|2021-12-05", "12.05.2012|12"),
        ("7", "", "de", "sieben|halb 8|halb acht", "8|acht|halb 9"),
        ("007", "", "en", "007", "7|seven"),
        ("٢٥", "", "en", "25", "52"),
    ],
)
def test_number_forms(number, following_text, language, valid_texts, invalid_texts):
    def has_number(text):
        return regex.search(
            "|".join(iterate_number_patterns(number, following_text, NumberWords([language]), text)), text
        )

    assert list(filter(has_number, f"{valid_texts}|{invalid_texts}".split("|"))) == valid_texts.split("|")


@pytest.mark.parametrize("text", ["and/or", "e.g. U.S. well-known", "a 10-year-old", "5kg at 3PM", "McDonald", "<unk>"])
def test_ordinary_text_is_no_literal(text):
    assert not LITERAL.search(text)


@pytest.mark.parametrize("unit", ["a.", "1-", "A-", "a_", "<a ", "/", "{", "1 ", "a@", "www.", "`a"])
def test_literal_patterns_take_linear_time(unit):
    """At this length, a quadratic pattern would not finish."""
    assert sum(len(match[0]) for match in INDIVISIBLE_TEXT.finditer(unit * 30_000, timeout=20)) <= len(unit) * 30_000


@pytest.fixture(scope="module")
def scripted_translator():
    outputs = []
    translator = create_translator("en", "de", lambda _: outputs[-1])
    return translator, outputs


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*SPANS[:-9], "the", "SUN", ",", ".", "(", ")", "[", "♪", "-", '"', "*"]), max_size=8),
    st.text(max_size=8),
    st.lists(st.sampled_from(["Tom", "John", "30", "dreißig", "99", "ja", ".", "字", "AB-1234"]), max_size=5),
)
def test_spans_survive_any_output(scripted_translator, words, noise, output_words):
    translator, outputs = scripted_translator
    outputs.append(" ".join(output_words))
    translation = translate_line(translator, f"so {' so '.join(words)} so {noise}")
    assert "\n" not in translation
    for span in set(words) & set(SPANS):
        assert translation.casefold().count(span.casefold()) >= words.count(span)


def test_progress_counts_sentences_per_batch(model_directory, monkeypatch):
    increments = []
    monkeypatch.setattr("hf_robust_mt.progress.ProgressTask.advance_count", lambda _, count: increments.append(count))
    translator = Translator.from_pretrained(model_directory, device="cpu")
    translator.translate_segments(["Red dog? Good night.", "Blue cat."], batch_size=2)
    assert sorted(increments) == [1, 2]
