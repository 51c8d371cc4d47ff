"""Parsing of evaluation XML, whose published files often contain unescaped `&` and `<`."""

import html.entities
import re
from collections.abc import Iterable, Iterator

from lxml import etree

from hf_robust_mt.errors import InputError

PROLOG_PATTERN = re.compile(r"(?:[^<]++|<(?!seg\b))*+", re.IGNORECASE)  # Everything before the first segment.
DECLARATION_PATTERN = re.compile(r"<\?xml\s[^<>]*>|<!DOCTYPE\s[^<>\[]*+(?:\[[^\]]*+\]\s*)?>", re.IGNORECASE)
VERBATIM_SECTION = r"(?P<verbatim><!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))"
UNESCAPED_TEXT_PATTERN = re.compile(
    rf"{VERBATIM_SECTION}|&(?!#\d+;|#x[0-9a-fA-F]+;)(?P<entity>\w++;)?|<(?![A-Za-z_/?!])", re.DOTALL
)
SEGMENT_PATTERN = re.compile(r"(<seg\b[^<>]*+(?<!/)>)((?:[^<]++|<(?!/?seg\b))*+)(?=</seg\s*>)", re.IGNORECASE)
BLOCK_LINE_COUNT = 1000
PARSER_OPTIONS = {"resolve_entities": False, "huge_tree": True, "remove_comments": True, "remove_pis": True}
UNQUOTED_ID_PATTERN = re.compile(r"(?<=\sid=)\w+")


def parse_xml(text: str, name: str) -> etree._Element:
    """Return a synthetic root element, since SGML test sets can have several. Line numbers are preserved."""
    try:
        return parse_fragment(repair_text(text, name, is_start=True))
    except etree.XMLSyntaxError as error:
        raise create_syntax_error(error, name) from error


def iterate_elements(lines: Iterable[str], tag: str, name: str) -> Iterator[etree._Element]:
    """Yield each element `tag`, which is deleted afterwards, so that memory stays constant."""
    parser = etree.XMLPullParser(tag=f"{{*}}{tag}", **PARSER_OPTIONS)
    try:
        for text in iterate_repaired_blocks(lines, f"</{tag}>", name):
            parser.feed(text)
            for _, element in parser.read_events():
                yield element
                element.getparent().remove(element)
        parser.close()
    except etree.XMLSyntaxError as error:
        raise create_syntax_error(error, name) from error


def iterate_repaired_blocks(lines: Iterable[str], end_tag: str, name: str) -> Iterator[str]:
    yield "<file>"
    block, is_start = [], True
    for line in lines:
        block.append(f"{line}\n")
        if len(block) >= BLOCK_LINE_COUNT and line.rstrip().endswith(end_tag):
            yield repair_text("".join(block), name, is_start=is_start)
            block, is_start = [], False
    yield repair_text("".join(block), name, is_start=is_start) + "</file>"


def repair_text(text: str, name: str, *, is_start: bool) -> str:
    if is_start:
        text = PROLOG_PATTERN.sub(lambda match: remove_declarations(match[0], name), text, count=1)
    return SEGMENT_PATTERN.sub(repair_segment, UNESCAPED_TEXT_PATTERN.sub(escape_text, text))


def create_syntax_error(error: etree.XMLSyntaxError, name: str) -> InputError:
    return InputError(
        f"{name}:{error.lineno}: the XML is not well formed ({error.msg}). "
        "Check that the file is complete and that every element is closed."
    )


def remove_declarations(prolog: str, name: str) -> str:
    if (entity_index := prolog.find("<!ENTITY")) >= 0:
        line_number = prolog.count("\n", 0, entity_index) + 1
        raise InputError(
            f"{name}:{line_number}: entity declarations are not supported. Replace each entity by its text."
        )
    return DECLARATION_PATTERN.sub(lambda match: "\n" * match[0].count("\n"), prolog)


def parse_fragment(text: str) -> etree._Element:
    return etree.fromstring(f"<file>{text}</file>", etree.XMLParser(**PARSER_OPTIONS))


def escape_text(match: re.Match[str]) -> str:
    """Escape a bare `&` or `<`, and replace a named entity by numeric references."""
    if match["verbatim"]:
        return match[0]
    characters = html.entities.html5.get(match["entity"] or "", match[0])
    return "".join(f"&#{ord(character)};" for character in characters)


def repair_segment(match: re.Match[str]) -> str:
    """Keep a lone CR, which XML converts to LF, and text such as `<unk>`, which is not a complete element."""
    start_tag, content = UNQUOTED_ID_PATTERN.sub(r'"\g<0>"', match[1]), match[2].replace("\r", "&#13;")
    if "<" in content:
        try:
            parse_fragment(content)
        except etree.XMLSyntaxError:
            content = content.replace("<", "&lt;")
    return start_tag + content
