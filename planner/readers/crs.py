"""Turn a layer's coordinates into degrees. Some ways to write a CRS name files, which PROJ would open."""

import re
from contextlib import suppress

import numpy as np
import pyproj

from planner.arrays import Floats
from planner.errors import InvalidInputError

_CODE = re.compile(r"(?:urn:ogc:def:crs:)?(epsg|esri|ogc):(?:[\d.]*:)?(\d{1,7}|crs84)", re.IGNORECASE)
_CODE_OF_WKT = re.compile(r'(?:AUTHORITY|ID)\["(EPSG)", ?"?(\d{1,7})"?\]\s*\]\s*\Z')
_QUOTED_NAME = re.compile(r'"[\w ()./,\'&:-]*"')
# The words of a .prj file that describe a projection by numbers alone.
_PLAIN_WKT = re.compile(
    r"(?:PROJCS|GEOGCS|DATUM|SPHEROID|PRIMEM|UNIT|PROJECTION|PARAMETER|AUTHORITY|AXIS|TOWGS84|VERTCS|VDATUM"
    r"|EAST|NORTH|WEST|SOUTH|UP|[-+.,\[\]\d\seE])*+"
)
_MAX_CHARACTERS = 10_000


def described_safely(text: str) -> str:
    """A file's own CRS, as a code or as plain WKT."""
    if len(text := text.strip()) <= _MAX_CHARACTERS:
        if code := _CODE.fullmatch(text) or _CODE_OF_WKT.search(text):
            return f"{code[1]}:{code[2]}".upper()
        if text.startswith(("PROJCS[", "GEOGCS[")) and _PLAIN_WKT.fullmatch(_QUOTED_NAME.sub("", text)):
            return text
    raise _unknown(text)


def in_degrees(points: Floats, crs: str | pyproj.CRS | None) -> Floats:
    """Rows of x and y. `crs` is one that can be trusted."""
    if crs and len(points):
        to_degrees = None
        with suppress(pyproj.exceptions.ProjError):
            to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True)
        if not to_degrees:
            raise _unknown(str(crs))
        points = np.column_stack(to_degrees.transform(*points.T))
    if not (np.abs(points) <= (180, 90)).all():
        raise InvalidInputError(
            "file: its coordinates are not longitudes and latitudes; set crs to their code, as in EPSG:27700"
        )
    return points


def _unknown(text: str) -> InvalidInputError:
    return InvalidInputError(f"file: its CRS {text!r:.80} is unknown; set crs to its code, as in EPSG:27700")
