"""How much a packed file may hold."""

from planner.errors import TooLargeError

_MAX_INFLATION = 200
_ALWAYS_ALLOWED_BYTES = 64 << 20


def check_inflation(unpacked_bytes: int, packed_bytes: int, label: str) -> None:
    if unpacked_bytes > _ALWAYS_ALLOWED_BYTES + _MAX_INFLATION * packed_bytes:
        raise TooLargeError(f"{label}: it unpacks to over {_MAX_INFLATION} times its size; send it unpacked")
