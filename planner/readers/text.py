"""Turn the bytes of a user's document into text or JSON."""

import json
from typing import Any

import msgspec

from planner.errors import InvalidInputError, TooLargeError


def decoded(data: bytes) -> tuple[str, str]:
    """The text of a format that prescribes no encoding, and the one that it is in."""
    from bs4.dammit import EncodingDetector, UnicodeDammit  # slow to import

    legacy = EncodingDetector.find_declared_encoding(data) or "windows-1252"
    found = UnicodeDammit(data, user_encodings=["utf-8", legacy])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def as_utf8(data: bytes, where: str) -> bytes:
    """JSON is Unicode, though Windows programs write UTF-16 or begin with a byte order mark."""
    encoding = json.detect_encoding(data)
    try:
        return data if encoding == "utf-8" else data.decode(encoding).encode()
    except UnicodeError as error:
        raise not_unicode(where, error) from None


def not_unicode(where: str, error: UnicodeError) -> InvalidInputError:
    return InvalidInputError(f"{where:.80} is not Unicode text; save it as UTF-8: {error}")


def check_values(data: bytes, limit: int, where: str, remedy: str) -> None:
    """A value can take thirty times its text in memory, so they are counted before any is decoded."""
    if data.count(b",") > limit:
        raise TooLargeError(f"{where} has over {limit:,} values; {remedy}")


def decode_json(text: bytes | str | msgspec.Raw, kind: Any, where: str) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"{where:.80}: {error}") from None
    except UnicodeError as error:
        raise not_unicode(where, error) from None
    except RecursionError:
        raise InvalidInputError(f"{where:.80} is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise InvalidInputError(
            f"{where:.80} is not valid JSON, which has no NaN or Infinity: {error}"
        ) from None
