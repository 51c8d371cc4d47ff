"""The robustness report as one self-contained HTML page."""

from __future__ import annotations

__lazy_modules__ = ["jinja2"]

import base64
import hashlib
from importlib.resources import files
from typing import Literal

import jinja2

from hf_robust_mt import __version__
from hf_robust_mt.evaluation.significance import MIN_RELIABLE_SEGMENT_COUNT, RESAMPLE_COUNT, Comparison
from hf_robust_mt.experiments.charts import ReferenceLine, Series, render_line_chart
from hf_robust_mt.experiments.robustness import RobustnessReport

SIGNIFICANCE_LEVEL = 0.05


def render_report_page(report: RobustnessReport) -> str:
    """Return the page. Its content security policy allows only its own style sheet and embedded images."""
    stylesheet = (files(__package__) / "templates" / "report.css").read_text(encoding="utf-8")
    template = create_environment().get_template("report.html")
    return template.render(
        report=report,
        baseline=report.systems[0],
        other_systems=report.systems[1:],
        has_enough_segments=report.segments >= MIN_RELIABLE_SEGMENT_COUNT,
        stylesheet=stylesheet,
        stylesheet_hash=base64.b64encode(hashlib.sha256(stylesheet.encode()).digest()).decode(),
        bleu_chart=render_bin_chart(report, "bleu", "BLEU"),
        length_chart=render_bin_chart(report, "length_ratio", "Length ratio", ReferenceLine("reference length", 1)),
    )


def create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"number": format_number, "p_value": format_p_value}
    environment.tests["significant"] = is_significant
    environment.globals |= {
        "version": __version__,
        "resample_count": RESAMPLE_COUNT,
        "significance_level": SIGNIFICANCE_LEVEL,
        "min_segment_count": MIN_RELIABLE_SEGMENT_COUNT,
    }
    return environment


def render_bin_chart(
    report: RobustnessReport, field_name: Literal["bleu", "length_ratio"], label: str, *reference_lines: ReferenceLine
) -> str:
    """Return the chart as a data URL. In an `img` element, its ids and styles do not affect the page."""
    x_ticks: dict[float, str] = {index: wer_bin.label for index, wer_bin in enumerate(report.systems[0].bins)}
    document = render_line_chart(
        [Series(item.name, list(x_ticks), [getattr(row, field_name) for row in item.bins]) for item in report.systems],
        title=f"{label} on recogniser output",
        x_label="Word error rate of the segment (%)",
        y_label=label,
        x_ticks=x_ticks,
        reference_lines=reference_lines,
    )
    return "data:image/svg+xml;base64," + base64.b64encode(document.encode()).decode()


def is_significant(comparison: Comparison) -> bool:
    """Require both criteria, so that an answer never contradicts the interval or the p-value next to it."""
    lower_bound, upper_bound = comparison.confidence_interval
    return comparison.p_value < SIGNIFICANCE_LEVEL and not lower_bound <= 0 <= upper_bound


def format_number(value: float, specification: str = ".2f") -> str:
    return format(value, specification).replace("-", "−")


def format_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
