import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_robust_mt.io.nbest import format_nbest_row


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
