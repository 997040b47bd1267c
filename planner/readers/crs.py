"""Turn a file's coordinates into degrees. Some ways to write a CRS name files, which PROJ would open."""

import re

import numpy as np
import pyproj

from planner.arrays import Floats
from planner.errors import InvalidInputError

_CODE = re.compile(r"(?:urn:ogc:def:crs:|\+init=)?(epsg|esri|ogc):(?:[\d.]*:)?(\d{1,7}|crs84)", re.IGNORECASE)
# A bare number or name, which PROJ looks up in its own database, or a PROJ string of plain parameters.
_PLAIN = re.compile(
    r"[\w ,-]+|(?:\+?(?:init=(?:epsg|esri):\d+|(?!init|file|model|\w*grids)\w++(?:=[-+\w.,]++)?)(?: +|\Z))++",
    re.IGNORECASE,
)
_CODE_OF_WKT = re.compile(r'(?:AUTHORITY|ID)\["(EPSG)", ?"?(\d{1,7})"?\]\s*\]\s*\Z')
_QUOTED_NAME = re.compile(r'"[\w ()./,\'&:-]*"')
# The words of a .prj file that describe a projection by numbers alone.
_PLAIN_WKT = re.compile(
    r"(?:PROJCS|GEOGCS|DATUM|SPHEROID|PRIMEM|UNIT|PROJECTION|PARAMETER|AUTHORITY|AXIS|TOWGS84|VERTCS|VDATUM"
    r"|EAST|NORTH|WEST|SOUTH|UP|[-+.,\[\]\d\seE])*+"
)
_MAX_CHARACTERS = 10_000
_SET_CRS = "set crs to the code of its own, as in EPSG:27700"


def described_safely(text: str, remedy: str = _SET_CRS) -> str:
    """A file's own CRS, in a form that names no other file."""
    if len(text := text.strip()) <= _MAX_CHARACTERS:
        if code := _CODE.fullmatch(text) or _CODE_OF_WKT.search(text):
            return f"{code[1]}:{code[2]}".upper()
        is_wkt = text.startswith(("PROJCS[", "GEOGCS["))
        if _PLAIN_WKT.fullmatch(_QUOTED_NAME.sub("", text)) if is_wkt else _PLAIN.fullmatch(text):
            return text
    raise _unknown(text, remedy)


def to_degrees_from(crs: str | int | pyproj.CRS, remedy: str = _SET_CRS) -> pyproj.Transformer:
    """`crs` is one that can be trusted."""
    try:
        return pyproj.Transformer.from_crs(crs, 4326, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise _unknown(str(crs), remedy) from None


def in_degrees(points: Floats, crs: str | pyproj.CRS | None) -> Floats:
    """Rows of x and y. `crs` is one that can be trusted."""
    if crs and len(points):
        points = np.column_stack(to_degrees_from(crs).transform(*points.T))
    if not (np.abs(points) <= (180, 90)).all():
        raise InvalidInputError(f"file: its coordinates are not longitudes and latitudes; {_SET_CRS}")
    return points


def _unknown(text: str, remedy: str) -> InvalidInputError:
    return InvalidInputError(f"file: its CRS {text!r:.80} is unknown; {remedy}")
