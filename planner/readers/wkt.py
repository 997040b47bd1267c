"""Read a line in WKT."""

import re
from typing import Any

import numpy as np
import shapely

# Other kinds of shape can nest, deeply enough to overflow the parser's stack.
_LINE = re.compile(r"(?:srid=\d+;)?((?:multi)?linestring[ zm]*\([-+\d\s.,()e]*)", re.IGNORECASE)


@np.errstate(over="ignore", invalid="ignore")  # an infinite coordinate is refused later, by its row
def read_line(text: str) -> Any:
    """A Shapely line of one part or several, or `None` if the text is none."""
    match = _LINE.fullmatch(text)
    return shapely.from_wkt(match and match[1], on_invalid="ignore")
