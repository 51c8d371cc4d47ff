"""A synthetic parallel corpus: generated English sentences and their translations into an invented language.

The target language puts the verb last, adjectives after nouns and postpositions after noun phrases. Its articles and
adjectives agree with the noun's gender, and a question ends with a particle. The words of a sentence share a topic, so
context helps to recover from a recognition error.
"""

import random
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Topic:
    """Each field holds space-separated words."""

    subjects: str
    verbs: str
    objects: str
    adjectives: str
    locations: str


TOPICS = (
    Topic(
        subjects="cook baker waiter guest",
        verbs="eat taste order heat",
        objects="bread soup cake rice fish",
        adjectives="fresh sweet warm salty",
        locations="kitchen market hotel",
    ),
    Topic(
        subjects="teacher student writer clerk",
        verbs="read print sign correct",
        objects="book letter note poem list",
        adjectives="long short strange secret",
        locations="school office library",
    ),
    Topic(
        subjects="farmer rider child hunter",
        verbs="feed follow lead count",
        objects="horse sheep goat calf hen",
        adjectives="young hungry wild brown",
        locations="field barn forest",
    ),
    Topic(
        subjects="driver sailor worker pilot",
        verbs="repair load clean paint",
        objects="truck boat cart plane train",
        adjectives="old heavy broken small",
        locations="harbor garage yard",
    ),
)
TIME_ADVERBS = ("today", "tonight", "again", "now", "daily")
GENDER_SUFFIXES = "aou"


def translate_word(word: str) -> str:
    """Return the invented stem of `word`, which depends only on its spelling."""
    rng = random.Random(word)
    return "".join(rng.choice("bdfgklmnprstv") + rng.choice("aeiou") for _ in range(2)) + rng.choice("lmnrst")


def generate_noun_phrase(rng: random.Random, nouns: str, adjectives: str = "") -> tuple[str, str]:
    determiner, noun = rng.choice(["the", "this", "that", "our"]), rng.choice(nouns.split())
    suffix = GENDER_SUFFIXES[len(noun) % len(GENDER_SUFFIXES)]
    modifiers = [rng.choice(adjectives.split())] if adjectives and rng.random() < 0.6 else []
    target_words = [translate_word(word) + suffix for word in (determiner, noun, *modifiers)]
    return " ".join([determiner, *modifiers, noun]), " ".join(target_words)


def generate_pair(rng: random.Random) -> tuple[str, str]:
    topic = rng.choice(TOPICS)
    source_subject, target_subject = generate_noun_phrase(rng, topic.subjects)
    source_rest, target_rest = generate_noun_phrase(rng, topic.objects, topic.adjectives)
    if rng.random() < 0.6:
        source_location, target_location = generate_noun_phrase(rng, topic.locations)
        preposition = rng.choice(["in", "near", "behind"])
        source_rest = f"{source_rest} {preposition} {source_location}"
        target_rest = f"{target_location} {translate_word(preposition)} {target_rest}"
    if rng.random() < 0.4:
        adverb = rng.choice(TIME_ADVERBS)
        source_rest, target_rest = f"{source_rest} {adverb}", f"{translate_word(adverb)} {target_rest}"
    verb = rng.choice(topic.verbs.split())
    target = f"{target_subject} {target_rest} {translate_word(verb)}".capitalize()
    if rng.random() < 0.25:
        return f"Does {source_subject} {verb} {source_rest}?", f"{target} ka?"
    return f"{source_subject} {verb}s {source_rest}.".capitalize(), f"{target}."


def generate_pairs(pair_count: int, *, seed: int) -> list[tuple[str, str]]:
    """Return distinct pairs, so that slices of the result share no sentence."""
    rng = random.Random(seed)
    pairs: dict[tuple[str, str], None] = {}
    while len(pairs) < pair_count:
        pairs[generate_pair(rng)] = None
    return list(pairs)
