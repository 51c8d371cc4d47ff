"""The writers of SRT, WebVTT and ASS. A record is one cue, whose text has its line breaks and no markup."""

__lazy_modules__ = ["pysubs2"]

import html
import re
from collections.abc import Callable, Iterable, Iterator

import pysubs2

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.records import SegmentRecord

# SRT and ASS have no escapes, so this invisible character interrupts text that a player would read as markup or timing.
WORD_JOINER = "\u2060"
MAX_ASS_SECONDS = 36_000
BACKSLASH_CODE = r"\\(?=[^\s\d])"
SRT_SYNTAX_PATTERN = re.compile(rf"<(?=\s*[/!a-zA-Z])|\{{(?=\w:)|--(?=>)|&(?=#?\w+;)|{BACKSLASH_CODE}")
TIMESTAMP_PATTERN = re.compile(r"\d(?=:\d\d?[.,]\d)")


def format_srt(cues: Iterable[SegmentRecord]) -> Iterator[str]:
    def escape_text(text: str) -> str:
        return _interrupt_matches(SRT_SYNTAX_PATTERN, text).replace("{\\", f"{{{WORD_JOINER}\\")

    yield _format_cues(cues, "srt", escape_text)


def format_vtt(cues: Iterable[SegmentRecord]) -> Iterator[str]:
    def escape_text(text: str) -> str:
        return html.escape(_interrupt_matches(re.compile(BACKSLASH_CODE), text), quote=False)

    yield _format_cues(cues, "vtt", escape_text)


def format_ass(cues: Iterable[SegmentRecord]) -> Iterator[str]:
    """Renderers differ in how they escape a brace, so it is written in its full-width form."""

    def escape_text(text: str) -> str:
        return _interrupt_matches(re.compile(BACKSLASH_CODE), text).replace("{", "｛").replace("}", "｝")

    cues = list(cues)
    if any((cue.end or 0) >= MAX_ASS_SECONDS for cue in cues):
        raise InputError("ASS cannot hold a time of 10 hours or more. Write .srt or .vtt instead.")
    yield _format_cues(cues, "ass", escape_text)


def _interrupt_matches(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(rf"\g<0>{WORD_JOINER}", text)


def _format_cues(cues: Iterable[SegmentRecord], format_name: str, escape_text: Callable[[str], str]) -> str:
    subtitles = pysubs2.SSAFile()
    for cue in cues:
        text = escape_text(_interrupt_matches(TIMESTAMP_PATTERN, cue.text)).replace("\n", r"\N")
        subtitles.append(pysubs2.SSAEvent(round(1000 * (cue.start or 0)), round(1000 * (cue.end or 0)), text))
    return subtitles.to_string(format_name, keep_ssa_tags=True)
