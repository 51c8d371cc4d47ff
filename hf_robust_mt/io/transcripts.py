"""Reading of recogniser output with its times or alternatives, and matching it across systems."""

from collections.abc import Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import TimedWord, Track, read_ctm_tracks
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.nbest import FIRST_ROW_PATTERN, NBestRow, iterate_nbest_lists
from hf_robust_mt.io.segments import (
    check_document_order,
    check_standard_input_count,
    create_count_error,
    read_segment_records,
)
from hf_robust_mt.io.specification import open_binary_input, parse_specification
from hf_robust_mt.text.normalization import TRANSCRIPT_MARKS


def is_ctm_file(specification: str) -> bool:
    return parse_specification(specification).extension == ".ctm"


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
    return {track: [_attach_marks(system.get(track, [])) for system in systems] for track in tracks}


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
    check_standard_input_count(specifications)
    record_sets = list(map(read_segment_records, specifications))
    check_document_order(specifications, record_sets)
    systems: list[Sequence[str | list[NBestRow]]] = []
    for specification, records in zip(specifications, record_sets, strict=True):
        lines = [record.text for record in records]
        is_nbest_list = FIRST_ROW_PATTERN.match(next(filter(str.strip, lines), ""))
        systems.append(list(iterate_nbest_lists(lines, name=specification)) if is_nbest_list else lines)
    if len(set(segment_counts := list(map(len, systems)))) > 1:
        raise create_count_error(specifications, segment_counts)
    return list(zip(*systems, strict=True))
