import math
import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_robust_mt import InputError
from hf_robust_mt.io.lattices import iterate_lattice_batches
from hf_robust_mt.io.nbest import format_nbest_row
from hf_robust_mt.lattices.lattice import find_best_paths

LATTICE = """((('a', -0.5, 1),("it's", -1e0, 2),),(('*EPS*', 0, 1),('b\\'c', -2., 1),),)"""
ARCS = [[("a", -0.5, 1), ("it's", -1, 2)], [("", 0, 2), ("b'c", -2, 2)]]
MIXED_LATTICE = r"(((u'\u597d\xf1', 0.5, 0.25, f=1, 1),('b', (0.5, -inf), 2),),(('c', {'f': 1, 'g': -2}, 1),),)"
FRAGMENTS = st.text("(){}:=,'\"\\ 0129-.edux", max_size=3)


@pytest.fixture
def read_lattices(tmp_path):
    def read_text(text):
        path = tmp_path / "input"
        path.write_bytes(text.encode())
        return [lattice for batch in iterate_lattice_batches(str(path), max_lattice_count=2) for lattice in batch]

    return read_text


@pytest.mark.parametrize("line", [LATTICE, LATTICE.replace(",)", ")"), f" {LATTICE.replace(',', ' , ')} "])
def test_plf_with_quotes_epsilons_and_optional_commas(read_lattices, line):
    assert read_lattices(line) == [ARCS]


@pytest.mark.parametrize("text", ["((('a', 0.75, 1), ('b', 0.25, 1),),(),)", "0 ||| a ||| 0.75\n0 ||| b ||| 0.25"])
def test_probabilities_become_logarithms(read_lattices, text):
    [[arcs]] = read_lattices(text)
    assert [arc.score for arc in arcs] == [math.log(0.75), math.log(0.25)]


def test_empty_lattices_and_file_variants(read_lattices):
    assert read_lattices(f"\ufeff\r\n()\r\n{LATTICE}\r\n( )") == [[], [], ARCS, []]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("((('a', 0, 2),),)", "distance 2"),
        ("((('a', 0, 0),),)", "distance 0"),
        ("((('a', 1e999, 1),),)", "out of range"),
        ("((('a', 0, 1),),(),(('b', 0, 1),),)", "no path"),
        (r"(((u'ma\ud800', 0, 1),),)", "escape"),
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


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([LATTICE, MIXED_LATTICE]), st.integers(0, 120), st.integers(0, 3), FRAGMENTS)
def test_mutated_plf_gives_a_path_or_an_input_error(read_lattices, line, start, length, replacement):
    with suppress(InputError):
        for lattice in read_lattices(line[:start] + replacement + line[start + length :]):
            [(text, score)] = find_best_paths(lattice, 1)
            assert math.isfinite(score)
            assert b"\n" not in text.encode()


@pytest.mark.parametrize(
    "scores",
    ["{}, {}", "({}, {})", "[{}, {},]", "{}, {}, sparse=3", "{{'am': {}, u\"lm\": {}}}"],
)
def test_several_scores_are_added_as_logarithms(read_lattices, scores):
    [[arcs]] = read_lattices(f"((('a', {scores.format(0.5, -1)}, 1), ('b', {scores.format(0.25, -2)}, 1),),)")
    assert arcs == [("a", math.log(0.5) - 1, 1), ("b", math.log(0.25) - 2, 1)]


@pytest.mark.parametrize("counts", [(1, 9), (0, 1), (2, 2), (1.0, 2.718)])
@pytest.mark.parametrize("scores", [(0.75, 0.25), (math.log(0.75), math.log(0.25))])
def test_count_beside_a_probability_is_ignored(read_lattices, caplog, scores, counts):
    [[arcs]] = read_lattices(str(((("a", scores[0], counts[0], 1), ("b", scores[1], counts[1], 1)),)))
    assert [arc.score for arc in arcs] == [math.log(0.75), math.log(0.25)]
    assert "is ignored" in caplog.text


def test_several_scores_that_may_all_be_costs_are_an_error(read_lattices):
    with pytest.raises(InputError, match="may be costs"):
        read_lattices("((('a', 120.5, 3.5, 1), ('b', 131.5, 7.5, 1),),)")


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        (r"u'ma\xf1ana'", "mañana"),
        (r"'ma\xc3\xb1ana'", "mañana"),
        (r"b'\xe5\xa5\xbd'", "好"),
        (r"u'\u597d\ud83d\ude00\U0001f600'", "好😀😀"),
        (r"'5\xa0km\n'", "5\xa0km "),
        (r"'a\\x41\d'", r"a\x41\d"),
    ],
)
def test_python_escapes(read_lattices, literal, expected):
    assert read_lattices(f"((({literal}, 0, 1),),)") == [[[(expected, 0, 1)]]]


def format_plf(score_lists):
    return "".join(f"{(tuple(('a', score, 1) for score in scores),)}\n" for scores in score_lists)


def format_lists(score_lists):
    return "".join(f"{index} ||| a ||| {score}\n" for index, scores in enumerate(score_lists) for score in scores)


@pytest.mark.parametrize("format_file", [format_plf, format_lists])
@pytest.mark.parametrize(
    ("score_lists", "expected"),
    [
        ([[0.9, 0.1], [0], [1], [0.5, 0.2], [-1, -2]], [0.9, 0.1, 0, 1, 0.5, 0.2, -1, -2]),
        ([[0.004, 0.001], [0.9]], [math.log(0.004), math.log(0.001), math.log(0.9)]),
        ([[1, 0], [0, 1], [1]], [0, -1000, -1000, 0, 0]),
        ([[0, 0], [0]], [0, 0, 0]),
        ([[0.511, 0.916], [0.0]], [-0.511, -0.916, 0]),
    ],
)
def test_scale_is_decided_per_file(read_lattices, format_file, score_lists, expected):
    assert [arc.score for [arcs] in read_lattices(format_file(score_lists)) for arc in arcs] == expected


def test_positive_scores(read_lattices):
    ascending_scores = [[2, 3, 4], [0.1, 0.2, 0.3]]
    assert [arcs[0].score for [arcs] in read_lattices(format_lists(ascending_scores))] == [-2, -0.1]
    assert [arcs[0].score for [arcs] in read_lattices(format_lists([[4, 3], [0.3, 0.2]]))] == [4, 0.3]
    with pytest.raises(InputError, match="may be costs"):
        read_lattices(format_plf(ascending_scores))


def test_pipe_is_answered_at_once_and_keeps_its_scale():
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb"), os.fdopen(write_descriptor, "w", buffering=1) as pipe:
        batches = iterate_lattice_batches(f"/dev/fd/{read_descriptor}", max_lattice_count=10)
        for scores, expected in [([0], 0), ([0.5, 0.25], math.log(0.5)), ([0.001, 0.002], math.log(0.001))]:
            pipe.write(format_plf([scores]))
            [[arcs]] = next(batches)
            assert arcs[0].score == expected
        pipe.write(format_plf([[-1, -2]]))
        with pytest.raises(InputError, match="read as probabilities, but later ones are logarithms"):
            next(batches)


def test_lattices_in_a_table_column(write_input):
    path = write_input("a.tsv", f"id\tlattice\n1\t{LATTICE}\n")
    assert list(iterate_lattice_batches(f"{path}:lattice", max_lattice_count=2)) == [(ARCS,)]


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
