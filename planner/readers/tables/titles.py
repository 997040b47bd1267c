"""Where a table's header may be, and when two titles are the same."""

from unicodedata import normalize

HEAD_LINES = 50


def column_key(title: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", title).casefold()))
