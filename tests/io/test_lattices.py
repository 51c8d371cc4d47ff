import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_robust_mt import InputError
from hf_robust_mt.io.lattices import iterate_lattice_batches
from hf_robust_mt.io.nbest import format_nbest_row
from hf_robust_mt.io.plf import parse_plf
from hf_robust_mt.lattices.lattice import find_best_paths

LATTICE = """((('a', -0.5, 1),("it's", -1e0, 2),),(('*EPS*', 0, 1),('b\\'c', -2., 1),),)"""


@pytest.fixture
def read_lattices(tmp_path):
    def read_text(text):
        path = tmp_path / "input"
        path.write_bytes(text.encode())
        return [lattice for batch in iterate_lattice_batches(str(path), max_lattice_count=2) for lattice in batch]

    return read_text


@pytest.mark.parametrize("line", [LATTICE, LATTICE.replace(",)", ")"), f" {LATTICE.replace(',', ' , ')} "])
def test_plf_with_quotes_epsilons_and_optional_commas(line):
    assert parse_plf(line, location="x") == [[("a", -0.5, 1), ("it's", -1, 2)], [("", 0, 2), ("b'c", -2, 2)]]


@pytest.mark.parametrize("text", ["((('a', 0.75, 1), ('b', 0.25, 1),),(),)", "0 ||| a ||| 0.75\n0 ||| b ||| 0.25"])
def test_probabilities_become_logarithms(read_lattices, text):
    [[arcs]] = read_lattices(text)
    assert [arc.score for arc in arcs] == [math.log(0.75), math.log(0.25)]


def test_empty_lattices_and_file_variants(read_lattices):
    assert read_lattices(f"\ufeff\r\n()\r\n{LATTICE}\r\n( )") == [[], [], parse_plf(LATTICE, location="x"), []]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("((('a', 0, 2),),)", "distance 2"),
        ("((('a', 0, 0),),)", "distance 0"),
        ("((('a', 1e999, 1),),)", "out of range"),
        ("((('a', 0, 1),),(),(('b', 0, 1),),)", "no path"),
        (r"(((u'ma\xf1ana', 0, 1),),)", "escapes"),
        ("((('a', 0, 1),),", "invalid PLF"),
        ("((('a', 0, 1),),) x", "invalid PLF"),
        ("((('a', __import__('os'), 1),),)", "invalid PLF"),
        ("plain text", "character 1"),
        pytest.param("(" * 10_000 + ")" * 10_000, "character 3", id="nested"),
        pytest.param("(" + "(('a', 0, 1),)," * 100_001 + ")", "100,000 arcs", id="large"),
    ],
)
def test_invalid_plf_names_the_line(read_lattices, line, message):
    with pytest.raises(InputError, match=f"input:3: .*{message}"):
        read_lattices(f"()\n()\n{line}\n")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, len(LATTICE)), st.integers(0, 3), st.text("(),'\"\\ 0129-.e", max_size=3))
def test_mutated_plf_gives_a_path_or_an_input_error(start, length, replacement):
    with suppress(InputError):
        assert find_best_paths(parse_plf(LATTICE[:start] + replacement + LATTICE[start + length :], location="x"), 1)


def test_n_best_list_above_the_limit_is_rejected(read_lattices):
    with pytest.raises(InputError, match=r"input:1001: .*1,000 rows"):
        read_lattices("0 ||| a ||| -1\n" * 1001)


def test_n_best_list_is_read_across_batches(read_lattices):
    rows = [(0, "a ||| &amp; b", -1), (0, "c", -2), (0, "d", -3), (1, "", 0), (2, "e", -4)]
    text = "".join(f"{format_nbest_row(index, words, {'f': 1}, total)}\r\n\n" for index, words, total in rows)
    assert read_lattices(text) == [
        [[(words, total, 1) for i, words, total in rows if i == index]] for index in range(3)
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [("2 ||| a ||| 0", "1 is expected"), ("1 ||| a ||| f= 1 ||| nan", "finite"), ("1 ||| a", "invalid n-best row")],
)
def test_invalid_n_best_row_names_the_line(read_lattices, row, message):
    with pytest.raises(InputError, match=f"input:2: .*{message}"):
        read_lattices(f"0 ||| a ||| -1\n{row}\n")
