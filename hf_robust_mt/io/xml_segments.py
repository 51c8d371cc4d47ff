"""Reading of the `seg` elements of IWSLT and NIST (mteval) files and WMT (dataset) files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from lxml import etree

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import match_column_name
from hf_robust_mt.io.diagnostics import format_value, format_values
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.xml_repair import parse_xml

ROLES_BY_TAG = {"src": "src", "srcset": "src", "ref": "ref", "refset": "ref", "hyp": "hyp", "tstset": "hyp"}
LABEL_ATTRIBUTES = ("translator", "system", "refid", "sysid")
LANGUAGE_ATTRIBUTES = ("lang", "language", "trglang")

type ColumnKey = tuple[str, ...]  # Role, label and language, where present: ("ref", "A", "en").


def iterate_xml_records(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    columns = read_xml_columns(lines, specification.name)
    return iter(columns[select_column(list(columns), specification)])


def read_xml_columns(lines: Iterable[str], name: str) -> dict[ColumnKey, list[SegmentRecord]]:
    root = parse_xml("\n".join(lines), name)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    columns: defaultdict[ColumnKey, list[SegmentRecord]] = defaultdict(list)
    contexts: dict[etree._Element, tuple[ColumnKey, str | None, str | None]] = {}
    for segment in root.iter("seg"):
        if (parent := segment.getparent()) not in contexts:
            contexts[parent] = read_context(segment)
        column_key, document_id, translator = contexts[parent]
        segment_id = segment.get("id", "").strip() or None
        columns[column_key].append(SegmentRecord(extract_text(segment), document_id, translator, segment_id))
    if not columns:
        raise InputError(f"{name}: the XML has no <seg> element. Expected an IWSLT or WMT test set.")
    if root.find("tmx") is not None:
        raise InputError(f"{name}: the file is TMX. Give it the extension .tmx.")
    return columns


def extract_text(element: etree._Element) -> str:
    lines = (line.strip(" \t") for line in "".join(element.itertext()).split("\n"))
    return " ".join(filter(None, lines))


def find_attribute(elements: Iterable[etree._Element], attribute_names: Iterable[str]) -> str | None:
    return next((value for element in elements for name in attribute_names if (value := element.get(name))), None)


def read_context(segment: etree._Element) -> tuple[ColumnKey, str | None, str | None]:
    """Return the column key, the document id and the translator that the ancestors of `segment` specify."""
    ancestors = list(segment.iterancestors())
    documents = list(segment.iterancestors("doc"))
    containers = list(segment.iterancestors(*ROLES_BY_TAG, "supplemental"))[:1]
    role = ROLES_BY_TAG.get(containers[0].tag, containers[0].tag) if containers else "src"
    label = find_attribute(containers, LABEL_ATTRIBUTES) or find_attribute(documents, ["sysid"])
    column_key = tuple(filter(None, (role, label, find_attribute(containers, LANGUAGE_ATTRIBUTES))))
    translators = [extract_text(element) for document in documents for element in document.iterchildren("translator")]
    translator = next(filter(None, translators), None) or find_attribute(ancestors, ["translator"])
    return column_key, find_attribute(documents, ["docid", "id"]), translator


def list_aliases(column_key: ColumnKey) -> list[str]:
    """List each part and each dotted prefix: `ref`, `A`, `en`, `ref.A` and `ref.A.en`."""
    return [*column_key, *(".".join(column_key[:length]) for length in range(2, len(column_key) + 1))]


def select_column(column_keys: list[ColumnKey], specification: InputSpecification) -> ColumnKey:
    column = specification.column
    matches = [key for key in column_keys if column is None or match_column_name(list_aliases(key), column)]
    matches = [key for key in matches if ".".join(key) == column] or matches
    if len(matches) != 1:
        problem = f"the file has {len(matches)} sets of segments" + (f" named {format_value(column)}" if column else "")
        raise InputError(
            f"{specification.name}: {problem}. Select one with '{specification.name}:NAME', where NAME is one of: "
            f"{format_values('.'.join(key) for key in matches or column_keys)}."
        )
    return matches[0]
