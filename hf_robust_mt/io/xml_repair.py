"""Parsing of evaluation XML, whose published files often contain unescaped `&` and `<`."""

import html.entities
import re

from lxml import etree

from hf_robust_mt.errors import InputError

PROLOG_PATTERN = re.compile(r"(?:[^<]++|<(?!seg\b))*+", re.IGNORECASE)  # Everything before the first segment.
DECLARATION_PATTERN = re.compile(r"<\?xml\s[^<>]*>|<!DOCTYPE\s[^<>\[]*+(?:\[[^\]]*+\]\s*)?>", re.IGNORECASE)
VERBATIM_SECTION = r"(?P<verbatim><!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))"
UNESCAPED_TEXT_PATTERN = re.compile(
    rf"{VERBATIM_SECTION}|&(?!#\d+;|#x[0-9a-fA-F]+;)(?P<entity>\w++;)?|<(?![A-Za-z_/?!])", re.DOTALL
)
SEGMENT_PATTERN = re.compile(r"(<seg\b[^<>]*+(?<!/)>)((?:[^<]++|<(?!/?seg\b))*+)(?=</seg\s*>)", re.IGNORECASE)
UNQUOTED_ID_PATTERN = re.compile(r"(?<=\sid=)\w+")


def parse_xml(text: str, name: str) -> etree._Element:
    """Return a synthetic root element, since SGML test sets can have several. Line numbers are preserved."""
    text = PROLOG_PATTERN.sub(lambda match: remove_declarations(match[0], name), text, count=1)
    text = SEGMENT_PATTERN.sub(repair_segment, UNESCAPED_TEXT_PATTERN.sub(escape_text, text))
    try:
        return parse_fragment(text)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{name}:{error.lineno}: the XML is not well formed ({error.msg}). "
            "Check that the file is complete and that every element is closed."
        ) from error


def remove_declarations(prolog: str, name: str) -> str:
    if (entity_index := prolog.find("<!ENTITY")) >= 0:
        line_number = prolog.count("\n", 0, entity_index) + 1
        raise InputError(
            f"{name}:{line_number}: entity declarations are not supported. Replace each entity by its text."
        )
    return DECLARATION_PATTERN.sub(lambda match: "\n" * match[0].count("\n"), prolog)


def parse_fragment(text: str) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True)
    return etree.fromstring(f"<file>{text}</file>", parser)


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
