"""Patterns of the text that is the same in every language: addresses, codes and numbers. Matching takes linear time."""

import regex

_ADDRESS_CHARACTER = r"[^\s<>\"“”«»\u3000-\u303f\uff01-\uff60]"
# Punctuation after an address belongs to the sentence. A parenthesis belongs to the address only as a pair.
_ADDRESS_TAIL = rf"(?:[.,;:!?'’…]{{0,8}}+(?:[{_ADDRESS_CHARACTER}--[.,;:!?'’…()\[\]]]|\([\w.,-]*+\)|\[\w*+\]))*+"
_EXTENSIONS = (
    "com|org|net|edu|gov|info|io|ai|co|eu|uk|us|de|fr|es|it|nl|ch|ru|cn|jp|br|ca|au|app|dev|tv"
    "|txt|pdf|docx?|xlsx?|pptx?|csv|tsv|json|xml|ya?ml|html?|md|py|js|sh|exe|zip|gz|png|jpe?g|gif|wav|srt|log|ini|cfg"
)
_NAME_CHARACTER = r"[\p{Latin}0-9_]"
_ADDRESS = rf"""
    (?: [A-Za-z]{{2,12}}:// | (?i:www\.|mailto:) | [A-Za-z]:[\\/] | \\\\ | (?<![/<])(?:~|\.\.?)?/(?=[A-Za-z_.]) )
      (?=\S) {_ADDRESS_TAIL}
  | (?:{_NAME_CHARACTER}|[.+%-]){{1,64}}+ @ {_NAME_CHARACTER}++ (?:[.-]{_NAME_CHARACTER}++)*+
  | (?:{_NAME_CHARACTER}{{1,64}}+[./\\-]){{1,12}} (?<=\.) (?:{_EXTENSIONS}|{_EXTENSIONS.upper()}) (?![A-Za-z0-9])
      (?: (?=/|:\d|\.[a-z]) {_ADDRESS_TAIL} )?
  | [@\#] (?=\d*+[\p{{Latin}}_]) {_NAME_CHARACTER}++ (?:[.-]{_NAME_CHARACTER}++)*+
"""
# <unk> is a recogniser's mark, and no tag.
TAG_PATTERN = r"""(?!<unk>) </?[A-Za-z][\w:-]*+ (?:\s[\w:-]++=(?:"[^"<>]*+"|[^\s"<>]++))*+ \s?/?>"""
_PLACEHOLDER = r"""
    \$?\{\{?[^\s{}]{0,64}+\}\}? | (?<!\d)%(?:\d\$|\(\w++\))?[sd](?![a-z]) | `[^`]{1,200}+` | &\#?\w{2,8};
"""
_MIXED_PART = r"(?:[A-Za-z]++\d|\d++(?!(?:[AP]M|ST|ND|RD|TH|S)\b)[A-Z]|\d++(?!h\d\d\b)[a-z]++\d)[A-Za-z0-9]*+"
_PLAIN_PART = r"(?:[A-Z]++|[0-9]++)(?![A-Za-z0-9])"
_CODE = rf"""
    (?:{_PLAIN_PART}[-/.]){{0,8}} (?:{_MIXED_PART} | [A-Z]++-[0-9]++(?![a-z]))
      (?:[-/.:](?:{_MIXED_PART}|{_PLAIN_PART}))*+ (?!_)
  | [A-Za-z0-9]++ (?:_++[A-Za-z0-9]++)++  # snake_case
  | (?!Ma?c[A-Z]) [A-Z]*+[a-z]++[A-Z][A-Za-z0-9]*+ (?!\p{{Latin}})  # camelCase
  | \d++[abc](?!\w)
  | [A-Z]{{1,3}}&[A-Z]{{1,3}}\b | [A-Z](?:\+\+|\#) | --[a-z]++(?:-[a-z]++)*+(?<=\s--[a-z-]+)
"""
LITERAL_PATTERN = rf"(?: {TAG_PATTERN} | {_PLACEHOLDER} | (?<!{_NAME_CHARACTER}) (?: {_ADDRESS} | {_CODE} ) )"
# The sign, then digits with the separators of a decimal, a time, a date, a fraction or a telephone number.
NUMBER_PATTERN = r"""
    (?: (?<![^\s(=])[-−] | (?<![^\s(])\.(?=\d) )?
    (?: (?:(?<=\+)\d{1,3}\ )? \(\d{2,5}\)\ ?\d{3,4}[ -]?\d{3,4}(?!\d)
      | \d{1,3} (?:[ \u00a0\u202f]\d{3}(?!\d))++ (?:[.,]\d++)?
      | \d++(?:-\d++){2,}+ | \d{3}-\d{4}(?!\d) | \d\d?h\d\d(?!\d)
      | \d++ (?:[.,:/'٫٬]\d++)*+
    )
"""
PATTERN_FLAGS = regex.VERBOSE | regex.VERSION1
LITERAL = regex.compile(LITERAL_PATTERN, PATTERN_FLAGS)
NUMBER = regex.compile(NUMBER_PATTERN, PATTERN_FLAGS)
# What a cut of a sentence must leave whole: also a number with its symbol, and a full name with a non-ASCII letter.
INDIVISIBLE_TEXT = regex.compile(
    rf"""
    {LITERAL_PATTERN} | (?:\p{{S}}\ ?)? {NUMBER_PATTERN} (?:\ ?[\p{{S}}%])?
    | (?<=\s) (?=(?:\p{{Lu}}\w*+\ ){{0,2}}[A-Za-z]*+[\p{{Latin}}--\p{{ASCII}}])
      \p{{Lu}}\w*+ (?:\ \p{{Lu}}\w*+){{1,2}}
    """,
    PATTERN_FLAGS,
)
