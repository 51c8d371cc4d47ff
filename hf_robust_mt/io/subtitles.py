"""Reading of the cues of SubRip (SRT), WebVTT and SubStation (ASS, SSA) files."""

import html
import itertools
import re
from collections.abc import Iterable, Iterator

import pysubs2

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import parse_time
from hf_robust_mt.io.detection import TIMED_LINE_PATTERN, TIMESTAMP, TIMING_PATTERN
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.rolling_captions import Cue, remove_repetitions
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.subtitle_writing import WORD_JOINER

type NumberedLine = tuple[int, str]

MALFORMED_TIMING_PATTERN = re.compile(r"-?\d[\d:,.]*+\s*-->|(?:\d+:)?\d\d:\d\d[,.]\d{3}\s*(?:[-–—→>]|$)")
VTT_METADATA_PATTERN = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
COMMON_MARKUP = rf"<rt>[^<>]*</rt>|</?(?:[bius]|em|strong|ruby|(?:font|span)(?:\s[^<>]*)?)>|<{TIMESTAMP}>"
SRT_MARKUP_PATTERN = re.compile(rf"{COMMON_MARKUP}|</?c(?:\.[^<>]*)?>|\{{(?:\\|[yc]:)[^{{}}]*\}}", re.IGNORECASE)
VTT_MARKUP_PATTERN = re.compile(
    rf"(?i:{COMMON_MARKUP})|</?(?:[bciu](?:\.[^<>]*)?|(?:v|lang)(?:[.\s][^<>]*)?)>|(?m:^)\{{\\an\d\}}"
)
LINE_BREAK_PATTERN = re.compile(r"(?i:<br\s*/?>)")
CHARACTER_REFERENCE_PATTERN = re.compile(r"&#?\w{1,32};")
ASS_EVENT_FIELDS = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]
ASS_DRAWING_PATTERN = re.compile(r"\{[^{}]*?\\p[1-9][^{}]*+\}(?:[^{]++|\{(?![^{}]*?\\p0)[^{}]*+\})*+")


def iterate_srt_records(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    return remove_repetitions(list(iterate_cues(lines, specification.name, is_vtt=False)))


def iterate_vtt_records(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    return remove_repetitions(list(iterate_cues(lines, specification.name, is_vtt=True)))


def iterate_timed_lines(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    """Read what Whisper prints: `[00:01.000 --> 00:02.000] text`."""
    for line_number, line in enumerate(lines, start=1):
        if match := TIMED_LINE_PATTERN.match(line):
            start, end = map(parse_timestamp, match.groups())
            yield SegmentRecord(line[match.end() :].strip(" "), start=start, end=end)
        elif line.strip():
            raise create_timing_error((line_number, line), specification.name)


def iterate_ass_records(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    """Yield the dialogue in time order. Copies of an event on several layers are one cue."""
    field_names, has_events, cues = ASS_EVENT_FIELDS, False, []
    for line_number, line in enumerate(lines, start=1):
        kind, _, content = line.strip(" \t").partition(":")
        has_events = has_events or kind.lower() in ("[events]", "dialogue")
        if kind == "Format" and content.lower().endswith("text"):
            field_names = [name.strip().lower() for name in content.split(",")]
        elif has_events and kind and "Dialogue:".startswith(line.lstrip()[:9]):  # The file can end inside the word.
            fields = dict(zip(field_names, content.split(",", len(field_names) - 1), strict=False))
            cues += parse_ass_event(fields, line, f"{specification.name}:{line_number}")
    if not has_events:
        raise InputError(f"{specification.name}: the file has no [Events] section. Check that it is complete ASS.")
    return remove_repetitions(sorted(dict.fromkeys(cues), key=lambda cue: cue.start))


def parse_ass_event(fields: dict[str, str], line: str, location: str) -> list[Cue]:
    """Return the cue, or none for a drawing."""
    start, end = (parse_time(fields.get(name)) for name in ("start", "end"))
    if start is None or end is None or "text" not in fields:
        raise InputError(
            f"{location}: {format_value(line)} is not a complete cue. "
            "Expected a line such as 'Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,text'."
        )
    markup, drawing_count = ASS_DRAWING_PATTERN.subn("", fields["text"])
    # The library needs quadratic time for braces that are never closed, which are text.
    end_index = markup.rfind("}") + 1
    first_part, *other_parts = markup[end_index:].split("{")
    events = (pysubs2.SSAEvent(text=part) for part in [markup[:end_index] + first_part, *other_parts])
    lines = split_visible_lines("{".join(event.plaintext for event in events))
    return [Cue(lines, start, end)] if lines or not drawing_count else []


def split_visible_lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, (line.strip(" \t") for line in text.replace(WORD_JOINER, "").split("\n"))))


def remove_markup(markup: str, *, is_vtt: bool) -> str:
    """Remove only known tags, since `a < b` and `<unk>` are text. SRT players also know two codes of ASS."""
    text = LINE_BREAK_PATTERN.sub("\n", (VTT_MARKUP_PATTERN if is_vtt else SRT_MARKUP_PATTERN).sub("", markup))
    text = text if is_vtt else text.replace(r"\N", "\n").replace(r"\h", " ")
    return CHARACTER_REFERENCE_PATTERN.sub(lambda match: html.unescape(match[0]), text)


def parse_timestamp(timestamp: str) -> float:
    """A third colon stands for the decimal point."""
    return parse_time(".".join(timestamp.rsplit(":", timestamp.count(":") == 3))) or 0.0


def iterate_cues(lines: Iterable[str], name: str, *, is_vtt: bool) -> Iterator[Cue]:
    """Timing lines delimit cues, so blank lines may be missing or repeated."""
    sections = iterate_sections(lines, name, is_vtt=is_vtt)
    if preamble := remove_metadata([(0, ""), *next(sections)[1]], is_vtt=is_vtt):
        raise create_timing_error(preamble[0], name)
    for cue, section in sections:
        markup = "\n".join(text for _, text in remove_metadata(section, is_vtt=is_vtt))
        has_empty_last_line = len(section) > 1 and bool(section[0][1].strip()) and section[1][1] == " "
        yield cue._replace(
            lines=split_visible_lines(remove_markup(markup, is_vtt=is_vtt)),
            markup=markup,
            has_empty_last_line=has_empty_last_line,
        )


def iterate_sections(lines: Iterable[str], name: str, *, is_vtt: bool) -> Iterator[tuple[Cue, list[NumberedLine]]]:
    """Yield the lines before the first timing line and after each one. A line of whitespace becomes one space."""
    section: list[NumberedLine] = []
    cue, is_preamble = Cue((), 0, 0), True
    for line_number, line in enumerate(lines, start=1):
        text = line.strip(" \t")
        if timing := TIMING_PATTERN.fullmatch(text):
            follows_blank_line = not section[-2][1].strip() if len(section) > 1 else is_preamble
            has_id = section and (section[-1][1].isdecimal() or (is_vtt and follows_blank_line))
            cue_id = section.pop()[1].strip() if has_id else ""
            yield cue, section
            start, end = map(parse_timestamp, timing.groups())
            cue, section, is_preamble = Cue((), start, end, cue_id or None), [], False
        elif MALFORMED_TIMING_PATTERN.match(text):
            raise create_timing_error((line_number, text), name)
        else:
            section.append((line_number, text or " " * bool(line)))
    if len(paragraphs := split_paragraphs(section)) > 1 and paragraphs[-1][0][1].isdecimal():
        raise create_timing_error(paragraphs[-1][0], name)  # The file ends after a cue number.
    yield cue, section


def split_paragraphs(section: list[NumberedLine]) -> list[list[NumberedLine]]:
    groups = itertools.groupby(section, key=lambda line: line[1] not in ("", " "))
    return [list(group) for has_text, group in groups if has_text]


def remove_metadata(section: list[NumberedLine], *, is_vtt: bool) -> list[NumberedLine]:
    """Remove blank lines, and the WebVTT header, comments and styles, which follow a blank line."""
    return [
        line
        for paragraph in split_paragraphs(section)
        if not (is_vtt and paragraph[0] != section[0] and VTT_METADATA_PATTERN.match(paragraph[0][1]))
        for line in paragraph
    ]


def create_timing_error(line: NumberedLine, name: str) -> InputError:
    return InputError(
        f"{name}:{line[0]}: {format_value(line[1])} does not start a complete cue. "
        "Expected a timing line such as '00:00:01,000 --> 00:00:02,500' before the text of each cue."
    )
