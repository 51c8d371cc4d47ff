"""The case and the punctuation of ROVER's words, taken from the systems that write them."""

from collections import defaultdict
from collections.abc import Sequence

from hf_robust_mt.alignment.confusion_network import Slot
from hf_robust_mt.speech.ballots import Ballot, Entry
from hf_robust_mt.text.normalization import TRANSCRIPT_MARKS, canonicalize_text

UNFORMATTED_FACTOR = 1e-6
MIN_CASELESS_WORD_COUNT = 3  # Fewer words in capitals can be "OK" or "COVID 19".


class Speller:
    """`tokens` holds the spelling of each word that `add_word` has received."""

    def __init__(self, ballots: Sequence[Ballot]) -> None:
        texts = ["".join(ballot.tokens) for ballot in ballots]
        self.tokens: list[str] = []
        self._ballots, self._added_marks = ballots, ""
        self._is_formatted = list(map(_is_formatted, texts))
        self._has_mixed_formats = any(self._is_formatted) and not all(self._is_formatted)
        self._weights = [
            ballot.weight * (1 if is_formatted else UNFORMATTED_FACTOR)
            for ballot, is_formatted in zip(ballots, self._is_formatted, strict=True)
        ]
        has_lowercase = not all(text.isupper() for text in texts if text)
        self._token_lists = [
            [token.lower() for token in ballot.tokens] if has_lowercase and _is_caseless(text) else ballot.tokens
            for ballot, text in zip(ballots, texts, strict=True)
        ]

    def add_word(self, slot: Slot, entries: Sequence[Entry], *, is_continuation: bool) -> None:
        votes: dict[str, float] = {}
        for ballot_index, token_index in entries:
            token = self._token_lists[ballot_index][token_index]
            votes[token] = votes.get(token, 0.0) + self._weights[ballot_index]
        token = token if len(votes) == 1 else _select_token(votes)
        if self._has_mixed_formats and not any(self._is_formatted[ballot_index] for ballot_index, _ in entries):
            token = self._format_token(token, slot, is_continuation)
        self.tokens.append(token)

    def _format_token(self, token: str, slot: Slot, is_continuation: bool) -> str:
        """Take the marks of the word that `token` replaces, or the final mark of the word that it follows."""
        entries = sorted(entry for items in slot.entries.values() for entry in items if self._is_formatted[entry[0]])
        marks, is_capitalized = "", not self.tokens
        if entries:
            ballot_index, token_index = entries[0]
            rival = self._token_lists[ballot_index][token_index]
            marks = "" if token_index + 1 in self._ballots[ballot_index].continuations else _get_marks(rival)
            is_capitalized = not is_continuation and rival.istitle() and rival.strip() != "I"
        if is_continuation or (self.tokens and not entries):
            if moved_marks := self._added_marks if is_continuation else _get_marks(self.tokens[-1]):
                self.tokens[-1] = "".join(self.tokens[-1].rpartition(moved_marks)[::2])
            marks = marks or moved_marks
        word, self._added_marks = token.rstrip(), marks
        return (word[:1].upper() + word[1:] if is_capitalized else word) + marks + token[len(word) :]


def _select_token(votes: dict[str, float]) -> str:
    """Canonically equivalent spellings share their votes."""
    totals: defaultdict[str, float] = defaultdict(float)
    for token, vote in votes.items():
        totals[canonicalize_text(token).strip()] += vote
    return max(votes, key=lambda token: (totals[canonicalize_text(token).strip()], votes[token]))


def _get_marks(token: str) -> str:
    return token.rstrip()[len(token.rstrip().rstrip(TRANSCRIPT_MARKS)) :]


def _has_marks(text: str) -> bool:
    return any(mark in text for mark in (", ", ". ", "?", "!", "，", "。", "？"))


def _is_caseless(text: str) -> bool:
    return text.isupper() and not _has_marks(text) and len(text.split()) >= MIN_CASELESS_WORD_COUNT


def _is_formatted(text: str) -> bool:
    return _has_marks(text) or text not in (text.lower(), text.upper())
