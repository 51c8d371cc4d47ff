"""The Moses n-best list format: `0 ||| text ||| name= value ... ||| total`."""

import re
from collections.abc import Mapping

CHARACTER_REFERENCES = {"|": "&#124;", "\n": "&#10;", "&": "&amp;"}
# An ampersand is escaped only where it starts one of the three references, so `V&L` is unchanged.
ESCAPED_TEXT_PATTERN = re.compile(r"\|{3,}|\n|&(?=#124;|#10;|amp;)")
FEATURE_NAME_PATTERN = re.compile(r"[^\s=|]+")


def format_nbest_row(segment_index: int, text: str, features: Mapping[str, float], total: float) -> str:
    """Return one row without a line ending.

    Replacing the values of `CHARACTER_REFERENCES` by their keys, in one pass, restores `text`.
    """
    for name in features:
        if not FEATURE_NAME_PATTERN.fullmatch(name):
            raise ValueError(
                f"a feature name must be non-empty and contain no whitespace, '=' or '|', received {name!r}"
            )
    escaped_text = ESCAPED_TEXT_PATTERN.sub(lambda match: CHARACTER_REFERENCES[match[0][0]] * len(match[0]), text)
    feature_field = " ".join(f"{name}= {value:.6f}" for name, value in features.items())
    return f"{segment_index} ||| {escaped_text} ||| {feature_field} ||| {total:.6f}"
