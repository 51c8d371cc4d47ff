"""Recognition of a text format from the first lines of a file. A format is returned as its extension."""

import json
import re
from collections.abc import Iterator, Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import COMMENT_PREFIX
from hf_robust_mt.io.identifiers import are_identifiers, is_identifier
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.utterances import TRN_ID_PATTERN

SAMPLE_LINE_COUNT = 100
TIMESTAMP = r"(?:\d{1,9}:)?\d\d?:\d\d?(?:[,.:]\d+)?"
TIMING_PATTERN = re.compile(rf"({TIMESTAMP})\s*-->\s*({TIMESTAMP})(?:\s.*)?")
TIMED_LINE_PATTERN = re.compile(rf"\[({TIMESTAMP}) --?> ({TIMESTAMP})\]")
_TIMING = rf"(?:\d{{1,9}}:)?\d\d?:\d\d[,.]\d+[ \t]*-->[ \t]*{TIMESTAMP}"
_XML_PROLOG = r"(?s:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^<>]*>\s*)*+"
# Each matches at the start of the lines that are not blank, and no ordinary text does.
SIGNATURES = {
    ".vtt": rf"WEBVTT(?:[ \t]*$|[ \t]+(?:-|FILE)|[ \t](?s:.*){_TIMING})",
    ".srt": rf"(?:\d+[ \t]*\n\s*)?{_TIMING}(?:[ \t]*$|[ \t]+\w+:)",
    ".ass": r"(?i:\[Script Info\]|\[V4\+? Styles\]|\[Events\]\s*\n(?:Format|Dialogue):)|Dialogue: [\w=]+,\d:\d\d:",
    ".tmx": rf"{_XML_PROLOG}<tmx[\s>]",
    ".ttml": rf"{_XML_PROLOG}<tt\s+xml",
    ".xliff": rf"{_XML_PROLOG}<xliff\s",
    ".xml": rf"<\?xml\s+version|{_XML_PROLOG}<(?i:mteval|srcset|refset|tstset|dataset\s+id)\b",
    ".sbv": r"\d:\d\d:\d\d\.\d{3},\d:\d\d:\d\d\.\d{3}$|\{\d+\}\{\d+\}|Scenarist_SCC V",
    ".arpa": r"\\data\\\nngram ",
    ".nbest": r"\d+\s*\|\|\|.*\|\|\|\s*[-+]?\.?\d",
    ".plf": r"""(?:\(\s*\)\n)*+\(\s*\(\s*\(\s*u?['"].*\)\s*,?\s*\)\s*$""",
}
_SECONDS = r"\d+(?:\.\d+)?"
CTM_ROW_PATTERN = re.compile(r"\S+\s+\w{1,2}\s+(?:\d+\.\d+\s+\d+\.\d+|\*\s+\*)\s+\S+(?:\s+(?:-?[\d.]+|NA).*)?\s*")
STM_ROW_PATTERN = re.compile(rf"\S+\s+\w{{1,2}}\s+\S+\s+({_SECONDS})\s+({_SECONDS})(?:\s+(<[^<>\s]*>)?.*)?")
JSON_START_PATTERN = re.compile(r'\s*+(?:\[\s*+){0,2}[{\[]\s*+"')
TRN_EXTENSIONS = (".hyp", ".ref")  # Under other names, a code in parentheses can be text.
# A first line after which the format depends on the next.
INCOMPLETE_SIGNATURE_PATTERN = re.compile(r"\s*(?:[01]|[{\[\s]+|WEBVTT(?s:.*)|<\?xml.*)?\s*")


def list_sample_lines(lines: Sequence[str]) -> list[str]:
    return [line for line in lines[:SAMPLE_LINE_COUNT] if line.strip()]


def is_undecided(lines: Sequence[str]) -> bool:
    return len(lines) < SAMPLE_LINE_COUNT and bool(INCOMPLETE_SIGNATURE_PATTERN.fullmatch("\n".join(lines)))


def wait_for_signature(lines: LineReader) -> None:
    """Read on while the lines that a pipe has supplied so far can be the start of a signature."""
    line_count = 0
    while line_count < len(lines.first_lines) and is_undecided(lines.first_lines):
        lines.extend_first_lines((line_count := len(lines.first_lines)) + 1)


def reject_late_signature(lines: LineReader, name: str) -> Iterator[str]:
    """Yield the lines of a pipe whose first line had to be answered before its format was known."""
    remaining_lines, sample_lines = iter(lines), []
    for line in remaining_lines:
        sample_lines.append(line)
        if detect_signature(sample_lines) or is_json(list_sample_lines(sample_lines)):
            raise InputError(f"{name}: the input is not plain text, but arrived too slowly to tell. Give it as a file.")
        yield line
        if not is_undecided(sample_lines):
            break
    yield from remaining_lines


def detect_signature(lines: Sequence[str]) -> str | None:
    """Recognise the formats whose start is unambiguous, whatever the extension says."""
    text = "\n".join(line[:10_000] + line[10_000:][-100:] for line in lines).lstrip()
    return next((name for name, pattern in SIGNATURES.items() if re.match(pattern, text, re.MULTILINE)), None)


def detect_row_format(lines: Sequence[str], extension: str) -> str | None:
    """Recognise the formats of which each line could be text, but not all together."""
    if not (rows := [line for line in lines if not line.startswith(COMMENT_PREFIX)]):
        return None
    if is_json(lines):
        return ".json"
    if all(map(CTM_ROW_PATTERN.fullmatch, rows)):
        return ".ctm"
    if is_stm(rows):
        return ".stm"
    is_named = extension in TRN_EXTENSIONS or all(name.lower().startswith("utt") for name in list_trn_ids(rows))
    return ".trn" if is_named and ends_with_identifiers(rows) else None


def ends_with_identifiers(lines: Sequence[str]) -> bool:
    rows = [line for line in lines if not line.startswith(COMMENT_PREFIX)]
    return len(ids := list_trn_ids(rows)) == len(rows) and are_identifiers(ids)


def is_json(lines: Sequence[str]) -> bool:
    """Return whether the lines are the start of an object or array, or of several in sequence."""
    if not (lines and lines[0].lstrip().startswith(("{", "[")) and JSON_START_PATTERN.match(text := "\n".join(lines))):
        return False
    try:
        _, end = json.JSONDecoder().raw_decode(text := text.strip())
    except json.JSONDecodeError as error:
        return error.pos == len(text) or error.msg.startswith("Unterminated")
    except (ValueError, RecursionError):
        return False
    return end == len(text) or bool(JSON_START_PATTERN.match(text, end))


def is_stm(rows: Sequence[str]) -> bool:
    matches = [match for row in rows if (match := STM_ROW_PATTERN.fullmatch(row))]
    if len(matches) < len(rows) or any(float(match[1]) > float(match[2]) for match in matches):
        return False
    is_in_sequence = len(rows) > 1 and len({tuple(row.split()[:2]) for row in rows}) < len(rows)
    return any(match[3] or (is_in_sequence and "." in match[1] and "." in match[2]) for match in matches)


def list_trn_ids(rows: Sequence[str]) -> list[str]:
    return [match[1] for row in rows if (match := TRN_ID_PATTERN.search(row[-1000:]))]


def has_trn_ids(lines: Sequence[str]) -> bool:
    """Return False for a training text named `.trn`, of which a few lines may end with a remark in parentheses."""
    rows = [line for line in lines if not line.startswith(COMMENT_PREFIX)]
    ids = list_trn_ids(rows)
    return 2 * len(ids) > len(rows) or 2 * sum(map(is_identifier, ids)) >= len(rows) > 0
