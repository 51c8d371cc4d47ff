"""The forms in which a translation may write a number or its unit: other separators, clock or scale, or words."""

import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations

import regex

from hf_robust_mt.translation.protection.number_words import NumberWords, get_decimal_separator

MAX_SPELLED_DIGIT_COUNT, MAX_QUANTITY_LENGTH = 10, 24
SCALE_WORDS = {
    10**12: r"trillion|万亿|兆",
    10**9: r"billion|bn\b|milliard|miliard|mrd\b|mil millones|bilh|миллиард|млрд",
    10**8: r"[亿億억]",
    10**7: r"千[万萬]",
    10**6: r"mill?i[oó]n|mill[oó]n|milh|mio\b|百[万萬]|миллион|млн",
    10**4: r"[万萬만]",
    10**3: r"thousand|tausend|mil\b|mille\b|k\b|тыс|千(?![米克瓦])",
}
# The symbols that a translation may spell out. In other languages, they are copied.
SYMBOL_WORDS = {
    "%": r"pro[cz]ent|per ?cent|por ?c[ie]+nto|pour ?cent|процент|百分之?|パーセント",
    "$": r"d[oó]ll?ar|US-Dollar|USD|доллар|美元|ドル",
    "€": r"euro|евро|欧元",
    "£": r"pound|pfund|libra|livre|sterlin|фунт|英镑",
    "°": r"grad|degr|градус|度",
    "+": r"plus|más|加",
    "#": r"n[rº°o]\.|n[uú]mm?[eé]r|number",
}
HALF_HOUR_PHRASES = {"halb|halv": 1, "half past": -1}  # Half past 7 is `halb 8`.
_SCALE = regex.compile(rf"(?i)[ -]?(?:{'|'.join(f'({words})' for words in SCALE_WORDS.values())})\p{{Ll}}*+")
_GROUP_SEPARATOR = r"[.,' \u00a0\u202f٬]"
_QUANTITY = regex.compile(rf"([1-9]\d{{0,2}}({_GROUP_SEPARATOR})\d{{3}}(?:\2\d{{3}})*|\d*)(?:[.,٫](\d+))?")
_TIME = regex.compile(r"([01]?\d|2[0-4])(?:([:h.])([0-5]\d))?")
_CLOCK_SUFFIX = regex.compile(r"(?i)\s?(?:([ap])\.?\s?m\b|uhr\b|o'clock|h\b|[点時时])")
_DATE = regex.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)|(?|(\d{4})([./-])(\d\d?)\6(\d\d?))")
_DECADE_SUFFIX = regex.compile(r"['’]?s\b|er")
_AMBIGUOUS_SEPARATOR = regex.compile(r"(?<=(?<![\d.,])[1-9]\d{0,2})[.,](?=\d{3}(?![.,]?\d))")
_NON_ASCII_DIGIT = regex.compile(r"(?![0-9])\d")


def convert_digits(text: str) -> str:
    """Return `text` with ASCII digits, and with the same length."""
    return text if text.isascii() else _NON_ASCII_DIGIT.sub(lambda match: str(unicodedata.digit(match[0], 0)), text)


def convert_separators(text: str, source_language: str | None, target_language: str | None) -> str:
    """Exchange only a separator that would change the value: English `4,827` is less than 5 in German."""
    if {get_decimal_separator(code) for code in (source_language, target_language) if code} != {".", ","}:
        return text
    # Much of Latin America writes `4,827` as English does.
    replacements = {".": ",", ",": "," if source_language == "es" else "."}
    return _AMBIGUOUS_SEPARATOR.sub(lambda match: replacements[match[0]], text)


def parse_quantity(number: str) -> Decimal | None:
    """Return the value of an unsigned number with any separators, or None for a time, a date and the like."""
    if len(number) > MAX_QUANTITY_LENGTH or not (match := _QUANTITY.fullmatch(convert_digits(number))):
        return None
    return Decimal(f"{regex.sub(r'\D', '', match[1]) or 0}.{match[3] or ''}")


def match_scale(text: str, offset: int) -> tuple[int, int] | None:
    """Return the factor and the end of a word such as `million` at `offset`."""
    match = _SCALE.match(text, offset)
    return (list(SCALE_WORDS)[match.lastindex - 1], match.end()) if match and match.lastindex else None


def iterate_number_patterns(number: str, following_text: str, words: NumberWords, text: str) -> Iterator[str]:
    """Yield a pattern for the forms of `number` in digits, and then those for its words in `text`."""
    unsigned = convert_digits(number).lstrip("-−")
    sign = "" if len(unsigned) == len(number) else r"(?:[-−–]|(?i:minus|menos|moins|meno|минус|负|零下))\s?"
    forms, values = [regex.escape(unsigned)], []
    if date := _DATE.fullmatch(unsigned):
        fields = [f"0?{int(field)}" for field in regex.findall(r"\d+", date[0])]
        forms += [r"(?:[/年月-]|\. ?)".join(order) for order in permutations(fields)]
    time, clock = _TIME.fullmatch(unsigned), _CLOCK_SUFFIX.match(following_text)
    if time and (clock or time[2] in {":", "h"}):
        hour, minutes = int(time[1]), time[3] or "00"
        hours = {hour, hour % 12 or 12}
        if clock and clock[1]:
            hours.add(hour % 12 + (12 if clock[1] in "pP" else 0))
        elif clock and not clock[0].isascii():  # The time of day precedes the number.
            hours.add(hour % 12 + 12)
        minutes_pattern = rf"(?:\s?(?:[:.h点時时]|Uhr)\s?{minutes}){'?' if minutes == '00' else ''}"
        forms += [f"0?{item}{minutes_pattern}" for item in sorted(hours)]
        values = sorted(hours) if minutes == "00" else []
    elif (value := parse_quantity(unsigned)) is not None and not regex.match(r"0\d\d", unsigned):
        factor = (match_scale(following_text, 0) or (1, 0))[0]
        forms += [_create_quantity_pattern(value), *_iterate_scaled_patterns(value * factor, factor)]
        values = [int(value)] if value == int(value) and len(unsigned) <= MAX_SPELLED_DIGIT_COUNT else []
        if len(unsigned) in {2, 4} and unsigned.endswith("0") and _DECADE_SUFFIX.match(following_text):
            forms.append(f"(?:19|20)?{unsigned[-2:]}" if len(unsigned) == 2 else unsigned[-2:])
            values.append(int(value) % 100)
    yield rf"{sign}(?<!\d[.,:]?)(?:{'|'.join(sorted(forms, key=len, reverse=True))})(?![.,:]?\d)"
    for item in values:
        yield sign + words.create_pattern(item, text)
    for phrase, difference in HALF_HOUR_PHRASES.items():
        if len(values) == 1 and 1 <= values[0] <= 12:
            hour = (values[0] + difference - 1) % 12 + 1
            yield rf"(?<=\b(?i:{phrase}) )(?:{hour}(?!\d)|{words.create_pattern(hour, text)})"


def iterate_symbol_patterns(symbol: str) -> Iterator[str]:
    yield " ?".join(map(regex.escape, symbol))
    if "\uff01" <= symbol < "\uff5f":  # A full-width form.
        yield regex.escape(symbol := unicodedata.normalize("NFKC", symbol))
    if symbol[0] in SYMBOL_WORDS:
        yield f"(?i){SYMBOL_WORDS[symbol[0]]}"


def _create_quantity_pattern(value: Decimal) -> str:
    integer, _, fraction = f"{value:,f}".partition(".")
    integer_pattern = "0?" + (integer.replace(",", f"{_GROUP_SEPARATOR}?") if integer != "0" or not fraction else "")
    # Three decimals would be read as a group of thousands.
    fraction = fraction.rstrip("0")
    return integer_pattern + (rf"(?:(?<!,\d{{3}}),|(?<!\.\d{{3}})\.|٫){fraction}0?" if fraction else r"(?:[.,]00?)?")


def _iterate_scaled_patterns(value: Decimal, source_factor: int) -> Iterator[str]:
    """`1.5 million` is also `1,500,000` and `150万`."""
    if source_factor > 1:
        yield _create_quantity_pattern(value)
    for factor, words in SCALE_WORDS.items():
        if value >= factor:
            yield rf"{_create_quantity_pattern(value / factor)}(?=[ -]?(?i:{words}))"
