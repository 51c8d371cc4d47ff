"""Line charts as standalone SVG documents."""

from __future__ import annotations

__lazy_modules__ = ["matplotlib.figure", "matplotlib.style"]

import io
import itertools
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure
from matplotlib.style import context as style_context

from hf_robust_mt.evaluation.formatting import get_display_width

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# The Okabe-Ito palette without yellow. The two lengths are coprime, so 70 series have distinct pairs.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*")
DASH_PATTERNS = ((5, 2), (1.5, 1.5), (6, 2, 1.5, 2), (10, 3))
REFERENCE_COLOR = "#444444"
# Scaled to a viewport of 375 pixels, a figure of this width has text of about 11 pixels.
FIGURE_SIZE_INCHES = (4.6, 3.3)
# Line lengths, in Latin characters, that fit the figure.
TITLE_LENGTH, LABEL_LENGTH, LEGEND_LENGTH, TICK_ROW_LENGTH = 38, 32, 42, 40
MAX_TWO_COLUMN_NAME_LENGTH = 17
STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hf-robust-mt",
    "text.parse_math": False,
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 11.5,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}
NON_XML_CHARACTER = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Series:
    """Points that are joined in the given order. `y_ranges` has the (lower, upper) error bar of each point."""

    name: str
    x_values: Sequence[float]
    y_values: Sequence[float]
    y_ranges: Sequence[tuple[float, float]] | None = None


@dataclass(frozen=True, slots=True)
class ReferenceLine:
    """A horizontal dashed line."""

    name: str
    y_value: float


def render_line_chart(
    series: Sequence[Series],
    *,
    title: str,
    x_label: str,
    y_label: str,
    x_ticks: Mapping[float, str],
    reference_lines: Sequence[ReferenceLine] = (),
) -> str:
    """Return an SVG document with the legend below the axes. Equal arguments give equal text."""
    with use_chart_style():
        figure = Figure(figsize=FIGURE_SIZE_INCHES, layout="constrained")
        axes = figure.add_subplot()
        handles = [draw_series(axes, item, index) for index, item in enumerate(series)]
        handles += [draw_reference_line(axes, line, index) for index, line in enumerate(reference_lines)]
        axes.set_title(wrap_text(title, TITLE_LENGTH))
        axes.set_xlabel(wrap_text(x_label, LEGEND_LENGTH))
        axes.set_ylabel(wrap_text(y_label, LABEL_LENGTH))
        axes.grid(axis="y", color="#dddddd")
        draw_x_ticks(axes, x_ticks)
        draw_legend(figure, handles, [item.name for item in series] + [line.name for line in reference_lines])
        return serialize_figure(figure)


@contextmanager
def use_chart_style() -> Iterator[None]:
    """Override the user's Matplotlib settings, and restore them afterwards."""
    with style_context(["default", STYLE]), warnings.catch_warnings():
        # The viewer's fonts render the text; Matplotlib's only measure it.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


def draw_series(axes: Axes, series: Series, index: int) -> Artist:
    color, marker = COLORS[index % len(COLORS)], MARKERS[index % len(MARKERS)]
    if series.y_ranges:
        lower_bounds, upper_bounds = zip(*series.y_ranges, strict=True)
        axes.vlines(series.x_values, lower_bounds, upper_bounds, color=color, linewidth=2.5, alpha=0.45)
    return axes.plot(series.x_values, series.y_values, color=color, marker=marker, markersize=5.5)[0]


def draw_reference_line(axes: Axes, line: ReferenceLine, index: int) -> Artist:
    dash_pattern = DASH_PATTERNS[index % len(DASH_PATTERNS)]
    return axes.axhline(line.y_value, color=REFERENCE_COLOR, linewidth=1.2, dashes=dash_pattern, zorder=1.8)


def draw_x_ticks(axes: Axes, x_ticks: Mapping[float, str]) -> None:
    """Set the ticks, and rotate labels that would overlap. Without ticks, Matplotlib selects them."""
    if not x_ticks:
        return
    positions = sorted(x_ticks)
    labels = [wrap_text(x_ticks[position], LABEL_LENGTH) for position in positions]
    is_overlapping = any(
        (end - start) * TICK_ROW_LENGTH < (positions[-1] - positions[0]) * (len(label) + len(next_label)) / 2
        for (start, label), (end, next_label) in itertools.pairwise(zip(positions, labels, strict=True))
    )
    axes.set_xticks(positions, labels)
    if is_overlapping:
        axes.tick_params(axis="x", labelrotation=50, labelrotation_mode="xtick")


def draw_legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Draw the legend outside the figure, so that its size does not change that of the axes."""
    if not handles:
        return
    column_count = 2 if max(map(get_display_width, names)) <= MAX_TWO_COLUMN_NAME_LENGTH else 1
    labels = [wrap_text(name, LEGEND_LENGTH) for name in names]
    figure.legend(
        handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=column_count, frameon=False, borderaxespad=0
    )


def wrap_text(text: str, line_length: int) -> str:
    text = NON_XML_CHARACTER.sub(" ", text)
    return textwrap.fill(text, max(1, line_length * len(text) // max(1, get_display_width(text))))


def serialize_figure(figure: Figure) -> str:
    """Return the `svg` element alone: without a date, and without a DOCTYPE that names an external DTD."""
    stream = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(stream, format="svg", metadata=metadata, facecolor="white", bbox_inches="tight")
    document = stream.getvalue()
    return re.sub(r" *\n *", " ", document[document.index("<svg") :]).replace("> <", "><").rstrip() + "\n"
