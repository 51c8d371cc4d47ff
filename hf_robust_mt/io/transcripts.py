"""Reading of recogniser output with its times or alternatives, and matching it across systems."""

from collections.abc import Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.alternations import select_alternatives
from hf_robust_mt.io.ctm import TimedWord, Track, WordOrAlternation, join_first_alternatives, read_ctm_tracks
from hf_robust_mt.io.formats import CTM, NBEST
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.matching import AlignedInput
from hf_robust_mt.io.nbest import NBestRow, iterate_nbest_lists
from hf_robust_mt.io.pairing import pair_records
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import check_standard_input_count, open_aligned_sources, read_aligned_input
from hf_robust_mt.io.sources import detect_input_format
from hf_robust_mt.io.specification import open_binary_input, parse_specification
from hf_robust_mt.text.normalization import TRANSCRIPT_MARKS


def is_ctm_file(specification: str) -> bool:
    parsed_specification = parse_specification(specification)
    if parsed_specification.is_regular_file:
        return detect_input_format(parsed_specification) is CTM
    return parsed_specification.extension in CTM.extensions


def read_matched_tracks(specifications: Sequence[str]) -> dict[Track, list[list[TimedWord]]]:
    """Return each system's words for every track of any of the CTM files. A system that lacks a track has no words."""
    check_standard_input_count(specifications)
    systems = []
    for specification in map(parse_specification, specifications):
        with open_binary_input(specification) as stream:
            systems.append(read_ctm_tracks(LineReader(stream, specification), specification.name))
    named_systems = [(name, system) for name, system in zip(specifications, systems, strict=True) if system]
    for name, system in named_systems if len(named_systems) > 1 else ():
        if all(system.keys().isdisjoint(other) for _, other in named_systems if other is not system):
            raise InputError(
                f"{name}: no other file has any of its recordings and channels, such as "
                f"{' '.join(next(iter(system)))!r}. Give the same names in the first two columns of each file."
            )
    tracks = dict.fromkeys(track for system in sorted(systems, key=len, reverse=True) for track in system)
    return {track: _resolve_words([system.get(track, []) for system in systems]) for track in tracks}


def _resolve_words(systems: Sequence[Sequence[WordOrAlternation]]) -> list[list[TimedWord]]:
    """As in NIST's rover, an alternation becomes the alternative that agrees best with another system."""
    word_lists = []
    for items in systems:
        words = [item for item in items if isinstance(item, TimedWord)]
        if len(words) < len(items):
            other_systems = [system for system in systems if system and system is not items]
            words = select_alternatives(items, list(map(join_first_alternatives, other_systems or [items])))
        word_lists.append(words)
    return list(map(_attach_marks, word_lists))


def _attach_marks(words: Sequence[TimedWord]) -> list[TimedWord]:
    """Some recognisers give a punctuation mark a row of its own."""
    result: list[TimedWord] = []
    for word in words:
        if result and not word.text.strip(TRANSCRIPT_MARKS):
            result[-1] = result[-1]._replace(text=result[-1].text + word.text)
        else:
            result.append(word)
    return result


def read_aligned_transcripts(specifications: Sequence[str]) -> list[tuple[str | list[NBestRow], ...]]:
    """Return each system's text or n-best list for every segment."""
    inputs, nbest_lists = [], {}
    with open_aligned_sources(specifications, [NBEST]) as sources:
        for index, (name, source) in enumerate(zip(specifications, sources, strict=True)):
            if source.file_format is NBEST:
                nbest_lists[index] = list(iterate_nbest_lists(source.segments, name=name))
                inputs.append(AlignedInput(name, NBEST, [SegmentRecord(rows[0].text) for rows in nbest_lists[index]]))
            else:
                inputs.append(read_aligned_input(name, source))
    # An n-best list has no ids, so the pairing keeps its order.
    texts = ([record.text for record in records] for records in pair_records(inputs))
    return list(zip(*(nbest_lists.get(index, system) for index, system in enumerate(texts)), strict=True))
