import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_robust_mt import InputError
from hf_robust_mt.io.nbest import format_nbest_row, iterate_nbest_lists, update_nbest_line


def test_row_has_the_moses_layout():
    row = format_nbest_row(3, "V&L | a ||| b", {"nmt": -1.4, "length": 2}, -0.7)
    assert row == "3 ||| V&L | a &#124;&#124;&#124; b ||| nmt= -1.400000 length= 2.000000 ||| -0.700000"


@settings(derandomize=True, database=None, deadline=None)
@given(text=st.lists(st.sampled_from(["|", "|||", " ", "\n", "&", "amp;", "#124;", "#10;", "a"])).map("".join))
def test_escaping_keeps_four_fields_and_is_reversible(text):
    row = format_nbest_row(0, text, {"nmt": 0.0}, 0.0)
    characters = {"&#124;": "|", "&#10;": "\n", "&amp;": "&"}
    assert "\n" not in row
    assert len(fields := row.split("|||")) == 4
    assert re.sub("|".join(characters), lambda match: characters[match[0]], fields[1][1:-1]) == text


@pytest.mark.parametrize("name", ["", "a b", "a=", "a|||b"])
def test_invalid_feature_name_is_rejected(name):
    with pytest.raises(ValueError, match="feature name"):
        format_nbest_row(0, "a", {name: 0.0}, 0.0)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("0-0 1-1 ||| F0= -3 F1= -4 ||| -1.5", {"F0": -3, "F1": -4}),
        ("0.9,0.1 1e-05,1 ||| WordScores= -1 -2 ||| F0=-3 ||| -1.5", {"F0": -3}),
        ("||| F0= -3 ||| -1.5", {"F0": -3}),
        ("TM0= -1 -2 pp_a|N~== 1 ||| -1.5 ||| 0-1=0-1 ||| 0-0 1-1", {"TM0": -1, "TM0_2": -2, "pp_a|N~=": 1}),
        ("d: 0 lm: -2 ||| -1.5 |||", {"d": 0, "lm": -2}),
        ("lm_0=-2.5 tm_pt_0=1 ||| -1.5", {"lm_0": -2.5, "tm_pt_0": 1}),
        ("-2 3 ||| -1.5", {"feature": -2, "feature_2": 3}),
        ("-1 -0.5", {}),
    ],
)
def test_rows_of_other_decoders(fields, expected):
    [[row]] = iterate_nbest_lists([f"0 ||| a b ||| {fields}"], name="list", is_ranking_only=True)
    assert row[:3] == ("a b", -1.5, expected)
    [[updated_row]] = iterate_nbest_lists([update_nbest_line(row.line, {"new": 2})], name="list", is_ranking_only=True)
    assert updated_row[:2] == row[:2]
    assert updated_row.features.items() >= {**expected, "new": 2}.items()


@pytest.mark.parametrize(
    ("template", "totals", "expected"),
    [
        ("log_probability= {} token_count= 10", (-0.1, -0.4), [-1, -4]),
        ("F0= {}", (-0.1, -0.4), [-1, -4]),
        ("F0= {} F1= -1", (-0.1, -0.4), [-0.1, -0.4]),
        ("log_probability= {} lm= -3", (-4, -7), [-4, -7]),
        ("log_probability= {} token_count= 10", (1, 0), [0, -1000]),
    ],
)
def test_totals_are_log_probabilities_without_length_normalization(template, totals, expected):
    lines = [f"0 ||| a ||| {template.format(score)} ||| {total}" for score, total in zip((-1, -4), totals, strict=True)]
    [rows] = iterate_nbest_lists(lines, name="list")
    assert [row.total for row in rows] == expected


def test_improbable_rows_do_not_outvote_the_best(run_main):
    rows = [("the red door", -1), ("the bed door", -6), ("a bed door", -7)]
    lines = (format_nbest_row(0, text, {"log_probability": score}, score / 20) for text, score in rows)
    assert run_main("rover list", {"list": "\n".join(lines)}) == "the red door\n"


def test_unknown_field_before_the_features_is_rejected():
    with pytest.raises(InputError, match="list:1: invalid n-best row"):
        list(iterate_nbest_lists(["0 ||| a ||| b ||| F0= -1 ||| -1"], name="list"))


@pytest.mark.parametrize(
    ("row", "separator"),
    [
        ("0 ||| a &amp; &#124; ||| 0-0 ||| WordScores= -1 ||| F0= -1.23456789 {} ||| 1e-09", "= "),
        ("0 ||| a b c ||| TM0= -1 -2 {} ||| -5 ||| 0-0 ", "= "),
        ("0 ||| a b c ||| lm_0=-1 {} ||| -5", "="),
    ],
)
def test_score_changes_only_its_own_features(run_main, row, separator):
    run_main("score --n-best-list list --output list", {"list": row.replace(" {}", "") + "\n"})
    output = run_main("score --n-best-list list")
    features = rf"word_count{separator}[\d.]+ consensus{separator}[\d.]+"
    assert re.sub(features, "{}", output) == f"{row}\n"


def test_rerank_selects_the_lowest_cost(run_main):
    rows = "".join(f"{index} ||| rank {rank} ||| {rank + 0.5}\n" for index in range(2) for rank in range(3))
    assert run_main("rerank --n-best-list list", {"list": rows}) == "rank 0\nrank 0\n"
    assert run_main("rerank --n-best-list list", {"list": "0 ||| a ||| 0.2\n0 ||| b ||| 0.7\n"}) == "b\n"
