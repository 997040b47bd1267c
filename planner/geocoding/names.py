"""An index of names: whole, as they are being typed, and misspelt."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache

from planner.geocoding.spelling import key_of, shortened, words_of

_LEAST_LIKENESS = 0.8
_MOST_GUESSES = 3
_KEPT_WORDS = 64  # a search reads its words in many ways


class NameIndex:
    """It speaks of names by their keys."""

    def __init__(self, names: Iterable[str]) -> None:
        self.spellings: dict[str, list[str]] = {}
        self._keys_with = defaultdict[str, set[str]](set)
        self._begun_by = lru_cache(_KEPT_WORDS)(self._with_word_from)
        for name in sorted(set(names)):
            if key := key_of(words := words_of(name)):
                self.spellings.setdefault(key, []).append(name)
                for word in (*words, *map(shortened, words), "".join(words)):
                    self._keys_with[word].add(key)

    def begun_by(self, words: Sequence[str]) -> list[str]:
        """The names in which each word begins some word. Those that begin so come first, then the short."""
        found = self._fitting(longest := max(words, key=len))
        for word in set(words) - {longest}:
            found = found and found & self._fitting(word)
        found, key = found | self._begun_by("".join(words)), key_of(words)
        return sorted(found, key=lambda other: (not other.startswith(key), len(other), other))

    def like(self, words: Sequence[str]) -> list[str]:
        """Few slips are in the first two letters, so only names with those are compared."""
        key = key_of(words)
        return get_close_matches(key, sorted(self._begun_by(key[:2])), _MOST_GUESSES, _LEAST_LIKENESS)

    def _fitting(self, word: str) -> set[str]:
        return self._begun_by(word).union(self._keys_with.get(shortened(word), ()))

    def _with_word_from(self, start: str) -> set[str]:
        first, last = (bisect_left(self._words, bound) for bound in (start, start + "\U0010ffff"))
        return set().union(*(self._keys_with[word] for word in self._words[first:last]))

    @cached_property
    def _words(self) -> list[str]:
        return sorted(self._keys_with)
