import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest

from hf_robust_mt.experiments.charts import COLORS, ReferenceLine, Series, render_line_chart

pytestmark = pytest.mark.filterwarnings("error")
LABELS = {"title": "Title", "x_label": "tau", "y_label": "BLEU", "x_ticks": {0: "none", 1: "high"}}
SERIES = Series("unigram", [0, 1], [20, 21], [(19, 21), (20, 22)])


def find_text_elements(document):
    return {item.text: item for item in ElementTree.fromstring(document).findall(".//{*}text")}


@pytest.mark.parametrize("name", ["$x^2$ costs $5", "<b>&amp;</b>", "_private", "中文模型", "نموذج", "मॉडल"])
def test_names_stay_literal(name):
    document = render_line_chart([Series(name, [0], [1])], **LABELS, reference_lines=[ReferenceLine(f"{name}!", 2)])
    assert {name, f"{name}!", "Title", "tau", "BLEU", "none", "high"} <= find_text_elements(document).keys()


def test_control_characters_give_well_formed_xml():
    assert "a b" in find_text_elements(render_line_chart([Series("a\x01b", [0], [1])], **LABELS))


def test_chart_without_series_has_its_labels():
    assert "Title" in find_text_elements(render_line_chart([], **LABELS | {"x_ticks": {}}))


def test_legend_of_ten_series_is_below_the_axes():
    series = [Series(f"system {index}", [0, 1], [index, 2 * index]) for index in range(10)]
    document = render_line_chart(series, **LABELS)
    elements = find_text_elements(document)
    assert all(float(elements[item.name].get("y")) > float(elements["tau"].get("y")) for item in series)
    assert all(color in document for color in COLORS)
    assert len(document) < 25_000


def test_axis_includes_reference_line_and_error_bars():
    series = Series("unigram", [0], [20], [(0, 21)])
    document = render_line_chart([series], **LABELS, reference_lines=[ReferenceLine("baseline", 100)])
    assert {"0", "100"} <= find_text_elements(document).keys()


def test_output_is_independent_of_global_settings_and_preserves_them():
    expected = render_line_chart([SERIES], **LABELS)
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        assert render_line_chart([SERIES], **LABELS) == expected
        assert (matplotlib.rcParams["font.size"], matplotlib.rcParams["svg.fonttype"]) == (30, "path")


def test_import_does_not_load_matplotlib():
    script = "import sys, hf_robust_mt.experiments.charts; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
