"""Text and JSON output of the scores of `robust-mt evaluate` and `robust-mt wer`."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

# The title and the format string of each key, in the order of the output.
FIELD_FORMATS = {
    "segments": ("segments", "{}"),
    "bleu": ("BLEU", "{:.2f}"),
    "ngram_precision": ("n-gram precision", "{:.2f}"),
    "length_ratio": ("length ratio", "{:.3f}"),
    "chrf": ("chrF", "{:.2f}"),
    "character_bleu": ("character BLEU", "{:.2f}"),
    "wer": ("WER", "{:.2f}%"),
    "substitutions": ("substitutions", "{}"),
    "insertions": ("insertions", "{}"),
    "deletions": ("deletions", "{}"),
    "reference_words": ("reference words", "{}"),
    "baseline_bleu": ("baseline BLEU", "{:.2f}"),
    "delta": ("BLEU delta", "{:+.2f}"),
    "confidence_interval": ("95% interval", "[{0[0]:+.2f}, {0[1]:+.2f}]"),
    "p_value": ("p-value", "{:.3f}"),
    "signature": ("signature", "{}"),
    "chrf_signature": ("chrF signature", "{}"),
    "wer_signature": ("WER signature", "{}"),
}
TABLE_TITLES = {"bins": "WER bin", "groups": "group"}
COLUMN_SEPARATOR = "  "


def format_summary(summary: Mapping[str, Any], *, as_json: bool) -> str:
    """Return one JSON object, or one line per score followed by the tables of bins and groups."""
    if as_json:
        return json.dumps(summary, ensure_ascii=False, allow_nan=False)
    fields = _format_fields(summary)
    title_width = max(map(len, fields))
    sections = ["\n".join(f"{title:{title_width}}{COLUMN_SEPARATOR}{value}" for title, value in fields.items())]
    sections += [_format_table(summary[key], title) for key, title in TABLE_TITLES.items() if key in summary]
    return "\n\n".join(sections)


def _format_fields(scores: Mapping[str, Any]) -> dict[str, str]:
    return {
        title: "n/a" if scores[key] is None else template.format(scores[key])
        for key, (title, template) in FIELD_FORMATS.items()
        if key in scores
    }


def _format_table(rows: Sequence[Mapping[str, Any]], title: str) -> str:
    """Left-align the labels and right-align the scores."""
    table = [[title, *_format_fields(rows[0])]]
    table += [[row["label"] or "(no label)", *_format_fields(row).values()] for row in rows]
    label_width, *widths = (max(map(get_display_width, column)) for column in zip(*table, strict=True))
    return "\n".join(
        COLUMN_SEPARATOR.join([label + " " * (label_width - get_display_width(label)), *map(str.rjust, cells, widths)])
        for label, *cells in table
    )


def get_display_width(text: str) -> int:
    """Return the width in Latin characters: 2 for a wide character, and 0 for a combining mark."""
    spacing_characters = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing_characters)
