"""Reduce a name to a form that does not depend on case, accents, spacing or abbreviation."""

import re
import unicodedata
from collections.abc import Sequence

# Letters that Unicode does not take apart, and apostrophes.
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"})
_MARKS = re.compile("[\u0300-\u036f'\u2019]")
_SPELT_OUT_ACCENT = re.compile(r"(?<=[aou])e|(?<=a)a")  # ö is also written oe, and å aa
_WORD = re.compile(r"[^\W_]+")
# Each row begins with the form that stands for all of it.
_SAME_WORDS = """
    st street saint sankt | ste sainte | rd road | av ave avenue avenida avda avinguda | ln lane
    bd blvd boulevard | dr drive doktor doutor doctor | ct court | pl place plaza | sq square
    hwy highway | pkwy parkway | ter terrace | cres crescent | cir circle | expy expressway
    fwy freeway | mt mount | br bridge | n north | s south sao san | e east | w west | ne northeast
    nw northwest | se southeast | sw southwest | r rua rue | tv trav travessa | pc pca praca
    lg largo | estr estrada | al alameda aleja | sta santa | sto santo | prof professor | c calle
    ctra carretera | pza piazza | ul ulica | ch chemin | imp impasse | rte route | hbf hauptbahnhof
    bf bhf bahnhof
"""
# These are joined to the name, as in Römerstraße.
_ENDINGS = {"strasse": "str", "straat": "str", "platz": "pl", "plein": "pl"}
_ENDING = re.compile(f"({'|'.join(_ENDINGS)})$")


def words_of(text: str) -> list[str]:
    plain = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_LETTERS)
    return _WORD.findall(_SPELT_OUT_ACCENT.sub("", plain))


_SHORT = {word: row[0] for row in map(words_of, re.split(r"[|\n]", _SAME_WORDS)) for word in row}


def shortened(word: str) -> str:
    return _SHORT.get(word) or _ENDING.sub(lambda ending: _ENDINGS[ending[0]], word)


def key_of(words: Sequence[str]) -> str:
    """Equal for the ways of writing one name."""
    return "".join(map(shortened, words))
