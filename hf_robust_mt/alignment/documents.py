"""Resegmentation of a corpus: which hypothesis lines belong to which reference lines."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from statistics import median

from hf_robust_mt.alignment.resegmentation import resegment_text
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.matching import find_shared_names
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import read_aligned_records
from hf_robust_mt.text.tokens import join_texts, normalize_token, split_tokens

logger = logging.getLogger(__name__)

# A hypothesis line is located in the reference by at least this many trigrams that occur on only one reference line.
MIN_ANCHOR_COUNT = 20

type DocumentIds = Sequence[str] | None


def get_document_ids(records: Sequence[SegmentRecord]) -> DocumentIds:
    document_ids = [(record.document_id or "").strip() for record in records]
    return document_ids if any(document_ids) else None


def label_documents(records: Sequence[SegmentRecord], id_records: Sequence[SegmentRecord]) -> list[SegmentRecord]:
    """Replace each document id with the text of the aligned record."""
    return [record._replace(document_id=item.text or None) for record, item in zip(records, id_records, strict=True)]


def read_document_records(specification: str, id_specification: str | None) -> list[SegmentRecord]:
    records, *id_sets = read_aligned_records([specification, *([id_specification] if id_specification else [])])
    return label_documents(records, *id_sets) if id_sets else records


def resegment_records(hypotheses: Sequence[SegmentRecord], references: Sequence[SegmentRecord]) -> list[str]:
    """Apply `resegment_segments`. Hypotheses that have the segment ids of the references are put in their order."""
    get_key = attrgetter("document_id", "segment_id")
    indices = {get_key(record): index for index, record in enumerate(references) if record.segment_id}
    if len(indices) == len(references) and all(get_key(record) in indices for record in hypotheses):
        hypotheses = sorted(hypotheses, key=lambda record: indices[get_key(record)])
    hypothesis_ids, reference_ids = map(get_document_ids, (hypotheses, references))
    if hypothesis_ids and reference_ids:
        if shared_ids := find_shared_names(hypothesis_ids, reference_ids):
            hypothesis_ids, reference_ids = shared_ids
        elif len(set(hypothesis_ids)) == len(set(reference_ids)) == 1:
            hypothesis_ids = reference_ids = None
    texts = ([record.text for record in records] for records in (hypotheses, references))
    return resegment_segments(*texts, hypothesis_ids=hypothesis_ids, reference_ids=reference_ids)


def resegment_segments(
    hypotheses: Sequence[str],
    references: Sequence[str],
    *,
    hypothesis_ids: DocumentIds = None,
    reference_ids: DocumentIds = None,
) -> list[str]:
    """Return one line per reference line. No word crosses a document boundary that the ids show.

    Without `hypothesis_ids`, one line per reference document is taken as those documents, and any other input as one.
    """
    if not references:
        raise InputError("the reference is empty. Expected at least one segment.")
    if hypothesis_ids is None or reference_ids is None:
        if hypothesis_ids is not None:
            hypotheses = list(_join_documents(hypotheses, hypothesis_ids).values())
        hypotheses = _sort_documents(hypotheses, references)
        document_ids = list(dict.fromkeys(reference_ids or ()))
        if len(hypotheses) > len(document_ids) > 0 and sum(map(bool, map(str.strip, hypotheses))) == len(document_ids):
            hypotheses = list(filter(str.strip, hypotheses))
        if reference_ids is None or len(hypotheses) != len(document_ids):
            return resegment_text(join_texts(hypotheses), references)
        hypothesis_ids = document_ids
    texts, indices_by_id = _join_documents(hypotheses, hypothesis_ids), defaultdict(list)
    for index, document_id in enumerate(reference_ids):
        indices_by_id[document_id].append(index)
    if unknown_ids := [key for key, text in texts.items() if text and key not in indices_by_id]:
        raise InputError(
            f"the reference has no document {unknown_ids[0]!r}; its first is {reference_ids[0]!r}. "
            "Give equal ids with --hypothesis-documents and --reference-documents."
        )
    lines: dict[int, str] = {}
    for document_id, indices in indices_by_id.items():
        if document_id not in texts:
            logger.warning("warning: the hypothesis has no document %r, so its lines are empty", document_id)
        document_references, name = [references[index] for index in indices], f"document {document_id!r}"
        lines.update(
            zip(indices, resegment_text(texts.get(document_id, ""), document_references, name=name), strict=True)
        )
    return [lines[index] for index in range(len(references))]


def _join_documents(segments: Sequence[str], document_ids: Sequence[str]) -> dict[str, str]:
    segments_by_id = defaultdict(list)
    for segment, document_id in zip(segments, document_ids, strict=True):
        segments_by_id[document_id].append(segment)
    return {document_id: join_texts(group) for document_id, group in segments_by_id.items()}


def _sort_documents(hypotheses: Sequence[str], references: Sequence[str]) -> Sequence[str]:
    """Put whole talks in the order of the reference, if the wording of each shows where it belongs."""
    if not 1 < len(hypotheses) < len(references):
        return hypotheses
    line_indices: dict[tuple[str, ...], int] = {}
    for index, reference in enumerate(references):
        for trigram in _iterate_trigrams(reference):
            line_indices[trigram] = index if line_indices.get(trigram, index) == index else -1
    positions: list[float] = []
    for hypothesis in hypotheses:
        anchors = [index for item in _iterate_trigrams(hypothesis) if (index := line_indices.get(item, -1)) >= 0]
        if hypothesis.strip() and len(anchors) < MIN_ANCHOR_COUNT:
            return hypotheses
        positions.append(median(anchors) if anchors else max(positions, default=0))
    if positions != sorted(positions):
        logger.warning("warning: the hypothesis lists its documents in another order; they are matched by wording")
    return [hypotheses[index] for index in sorted(range(len(hypotheses)), key=positions.__getitem__)]


def _iterate_trigrams(text: str) -> Iterator[tuple[str, ...]]:
    words = list(map(normalize_token, split_tokens(text)))
    return zip(words, words[1:], words[2:], strict=False)
