import pytest

from hf_robust_mt import Lexicon, TokenizerConfig, train_tokenizer
from hf_robust_mt.modeling.vocabulary import END_TOKEN_ID, UNKNOWN_TOKEN_ID
from hf_robust_mt.translation.unknown_copying import decode_with_copies

LEXICON = "source\ttarget\n贝尔实验室\tBell Labs\n太浩\tTahoe\n北京\tBeijing\nPerro\tdog\nEE.UU.\tUSA\nT恤\tT-shirt\n"
COMMAND = "fix-unknown --input input --lexicon lexicon"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("at 贝尔实验室 and 贝尔.", "at Bell Labs and Bell Labs."),
        ("near 太浩湖, in北京的 area", "near Tahoe, in Beijing area"),
        ("a 的 cat 未知, too 的", "a cat, too"),
        ("my  perro, perros", "my  dog, perros"),
        ("a T恤 from a source in EE.UU.", "a T-shirt from a source in USA"),
        ("", ""),
    ],
)
def test_fix_unknown(run_main, line, expected):
    assert run_main(COMMAND, {"input": f"{line}\n", "lexicon": LEXICON}) == f"{expected}\n"


@pytest.mark.parametrize(
    ("entries", "line", "expected"),
    [
        (
            "Londres=London",
            " londres.com, londres@x.org, <a b=Londres> Londres ",
            " londres.com, londres@x.org, <a b=Londres> London ",
        ),
        ("Tahoe=Lake Tahoe", "lake Tahoe is Tahoe", "lake Tahoe is Lake Tahoe"),
        ("Chile=Chile;chile=pepper", "chile of Chile", "pepper of Chile"),
        ("SOS=mayday;UN=ONU;perro=dog", "Es un perro de UN", "Es un dog de ONU"),
        ("UN=ONU;perro=dog", "un perro", "ONU dog"),
        ("dog=犬", "これはdogです", "これは犬です"),
        ("แมว=cat", "ฉันรักแมว", "ฉันรัก cat"),
        ("北京=ペキン", "北京の大学", "ペキンの大学"),
        ("北京=Beijing", "欢迎你。", "欢迎你。"),
        ("北京=Beijing", "未知 see https://x.org/未知 北京", "see https://x.org/未知 Beijing"),
    ],
)
def test_other_text_is_unchanged(entries, line, expected):
    lexicon = Lexicon(tuple(entry.split("=")) for entry in entries.split(";"))
    assert lexicon.fix_line(line) == expected


def test_chinese_is_deleted_only_with_a_chinese_lexicon(run_main):
    assert run_main(COMMAND, {"input": "我的dog\n", "lexicon": "dog 狗\n"}) == "我的狗\n"
    assert run_main(f"{COMMAND} --keep-unknown", {"lexicon": LEXICON}) == "我的dog\n"


@pytest.mark.parametrize(
    "lexicon",
    [
        'perro,"big, dog"\ngato,cat\n',
        "My words\n\nperro ; big, dog\r\ngato;cat;0.9\r\n",
        "perro big, dog\ngato cat\n",
        "Target;Source\nbig, dog;perro\ncat;gato\n",
        '"perro"\t"big, dog"\ngato\tcat\n',
    ],
)
def test_lexicon_delimiters(run_main, lexicon):
    assert run_main(COMMAND, {"input": "perro gato\n", "lexicon": lexicon}) == "big, dog cat\n"


def test_unknown_source_words_replace_unknown_tokens():
    tokenizer = train_tokenizer(["vi a ayer"] * 2, ["I saw yesterday."] * 2, TokenizerConfig(vocabulary_type="word"))
    token_ids = tokenizer(text_target="I saw NAME yesterday NAME.")["input_ids"]
    assert (token_ids.count(UNKNOWN_TOKEN_ID), token_ids[-1]) == (2, END_TOKEN_ID)
    assert decode_with_copies(tokenizer, token_ids, "Vi a Ana, ayer Bo") == "I saw Ana yesterday Bo."
    assert decode_with_copies(tokenizer, token_ids, "vi a Ana ayer ayer") == "I saw Ana yesterday."


def test_word_level_model_copies_names(run_main):
    files = {
        "source": "".join(f"hola n{index} amigo\n" for index in range(200)),
        "target": "".join(f"hello n{index} friend\n" for index in range(200)),
        "recipe.yaml": "tokenizer: {vocabulary_type: word}\nmodel: {embedding_size: 16, encoder_hidden_size: 16}",
        "input": "hola lima amigo\nhola Łucja amigo\nhola 4,827 amigo\nhola Xiomara amigo\n",
    }
    run_main("train recipe.yaml --source source --target target --noise none --max-steps 60 --output-dir model", files)
    expected = [f"hello {word} friend" for word in ("lima", "Łucja", "4,827", "Xiomara")]
    assert run_main("translate --model model --input input --copy-unknown").splitlines() == expected
    ordinary_word_line, *protected_lines = run_main("translate --model model --input input").splitlines()
    assert "lima" not in ordinary_word_line
    assert protected_lines == expected[1:]
