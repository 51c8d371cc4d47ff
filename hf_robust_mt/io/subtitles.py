"""Reading of the cue text of SubRip (SRT) and WebVTT files."""

import html
import itertools
import re
from collections.abc import Iterable, Iterator

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.specification import InputSpecification

type NumberedLine = tuple[int, str]

TIMESTAMP = r"(?:\d+:)?\d\d?:\d\d?(?:[,.:]\d+)?"
TIMING_PATTERN = re.compile(rf"{TIMESTAMP}\s*-->\s*{TIMESTAMP}(?:\s.*)?")
MALFORMED_TIMING_PATTERN = re.compile(r"\d[\d:,.]*+\s*-->|(?:\d+:)?\d\d:\d\d[,.]\d{3}\s*(?:[-–—→>]|$)")
VTT_METADATA_PATTERN = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
SRT_MARKUP_PATTERN = re.compile(r"</?(?:[biu]|font(?:\s[^<>]*)?)>|\{\\[^{}]*\}", re.IGNORECASE)
VTT_MARKUP_PATTERN = re.compile(rf"<rt>[^<>]*</rt>|</?(?:[bciuv]|lang|ruby)(?:[.\s][^<>]*)?>|<{TIMESTAMP}>")
CHARACTER_REFERENCE_PATTERN = re.compile(r"&#?\w{1,32};")


def iterate_srt_segments(lines: Iterable[str], specification: InputSpecification) -> Iterator[str]:
    for cue_text in iterate_cue_texts(lines, specification.name, is_vtt=False):
        yield SRT_MARKUP_PATTERN.sub("", cue_text).strip(" ")


def iterate_vtt_segments(lines: Iterable[str], specification: InputSpecification) -> Iterator[str]:
    for cue_text in iterate_cue_texts(lines, specification.name, is_vtt=True):
        text = CHARACTER_REFERENCE_PATTERN.sub(
            lambda match: html.unescape(match[0]), VTT_MARKUP_PATTERN.sub("", cue_text)
        )
        yield text.replace("\n", " ").strip(" ")


def iterate_cue_texts(lines: Iterable[str], name: str, *, is_vtt: bool) -> Iterator[str]:
    """Yield the joined lines of each cue. Timing lines delimit cues, so blank lines may be missing or repeated."""
    sections = iterate_sections(lines, name, is_vtt=is_vtt)
    if preamble := remove_metadata([(0, ""), *next(sections)], is_vtt=is_vtt):
        raise create_timing_error(preamble[0], name)
    for section in sections:
        yield " ".join(text for _, text in remove_metadata(section, is_vtt=is_vtt))


def iterate_sections(lines: Iterable[str], name: str, *, is_vtt: bool) -> Iterator[list[NumberedLine]]:
    """Yield the lines before the first timing line and after each one, without cue identifiers."""
    section: list[NumberedLine] = []
    is_preamble = True
    for line_number, line in enumerate(lines, start=1):
        text = line.strip(" \t")
        if TIMING_PATTERN.fullmatch(text):
            follows_blank_line = not section[-2][1] if len(section) > 1 else is_preamble
            if section and (section[-1][1].isdecimal() or (is_vtt and follows_blank_line)):
                section.pop()
            yield section
            section, is_preamble = [], False
        elif MALFORMED_TIMING_PATTERN.match(text):
            raise create_timing_error((line_number, text), name)
        else:
            section.append((line_number, text))
    if len(paragraphs := split_paragraphs(section)) > 1 and paragraphs[-1][0][1].isdecimal():
        raise create_timing_error(paragraphs[-1][0], name)  # The file ends after a cue number.
    yield section


def split_paragraphs(section: list[NumberedLine]) -> list[list[NumberedLine]]:
    return [list(group) for has_text, group in itertools.groupby(section, key=lambda line: bool(line[1])) if has_text]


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
