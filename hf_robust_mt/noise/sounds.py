"""Approximate pronunciations from spelling, for any script. They need no dictionary and no language code."""

import re
from typing import NamedTuple

from anyascii import anyascii

from hf_robust_mt.text.scripts import UNSPACED_RANGES

MAX_KEY_LENGTH = 24
_UNSPACED_WORD = re.compile(f"[{UNSPACED_RANGES}]")
_NON_ALPHANUMERIC = re.compile(r"[^a-z0-9]")
# Spellings that English and the Romance languages use for one sound, and silent letters.
_LATIN_REWRITES = {
    r"^[kg](?=n)|^w(?=r)|(?<=w)h|(?<=[aeiou])gh|(?<=m)b$|l(?=k)|(?<=ou)l(?=d)": "",
    r"ph": "f",
    r"t?ch|sh|[ts]i(?=on)": "S",
    r"th": "T",
    r"c(?=[eiy])|z": "s",
    r"[cq]": "k",
    r"x": "ks",
    r"ng": "n",
    r"(?<=[aeiouy][^aeiouy])e(?=[sd]?$)": "",
    r"e[ae]|(?<=.)y": "i",
    r"oo": "u",
    r"(.)\1+": r"\1",
}
# The retroflex initials and the velar final of Pinyin, which recognisers confuse with their plain forms.
_PINYIN_REWRITES = {r"(?<=[zcs])h|(?<=n)g": ""}
_REWRITES = {
    is_unspaced: [(re.compile(pattern), replacement) for pattern, replacement in rewrites.items()]
    for is_unspaced, rewrites in ((False, _LATIN_REWRITES), (True, _PINYIN_REWRITES))
}
_CONSONANT_CLASSES = {"p": "pbfv", "t": "tdT", "k": "kg", "s": "sSzcjqx", "n": "nm"}
_SKELETON_TABLE = str.maketrans(
    {letter: name for name, letters in _CONSONANT_CLASSES.items() for letter in letters} | dict.fromkeys("aeiouhwy", "")
)


class SoundKeys(NamedTuple):
    """Three descriptions of a phrase without its spaces, from fine to coarse.

    Attributes:
        spelling: ASCII letters; Pinyin without tones for Chinese.
        sounds: about one letter per sound.
        skeleton: the classes of its consonants.
    """

    spelling: str
    sounds: str
    skeleton: str


def create_sound_keys(word: str) -> SoundKeys:
    spelling = sounds = _NON_ALPHANUMERIC.sub("", anyascii(word[:MAX_KEY_LENGTH]).lower())
    for pattern, replacement in _REWRITES[bool(_UNSPACED_WORD.match(word))]:
        sounds = pattern.sub(replacement, sounds)
    return SoundKeys(spelling, sounds, sounds.translate(_SKELETON_TABLE))


def concatenate_sound_keys(first: SoundKeys, second: SoundKeys) -> SoundKeys:
    """A sound that ends one word and starts the next is spoken once."""
    overlap = first.sounds[-1:] == second.sounds[:1]
    sounds = first.sounds + second.sounds[overlap:]
    return SoundKeys(first.spelling + second.spelling, sounds, sounds.translate(_SKELETON_TABLE))
