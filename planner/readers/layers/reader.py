"""Open each kind of table of edges. The libraries are slow to import, so each waits until it is needed."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planner.errors import TooLargeError
from planner.interop.values import Frame
from planner.network.core import Network
from planner.readers.child import ChildDiedError, call_in_child
from planner.readers.layers.options import LayerOptions, split_options
from planner.readers.tables.titles import column_key

if TYPE_CHECKING:
    from planner.readers.layers.layer import Layer

# A small file can claim a vast shape, or nest shapes until the parser's stack overflows.
_BASE_MEMORY_BYTES, _MEMORY_PER_BYTE = 1 << 30, 20
_BASE_CPU_S, _CPU_S_PER_MB = 30, 2


def read_edge_table(source: Path | Frame, **given: Any) -> Network:
    from planner.readers.layers.edges import read_edges
    from planner.readers.layers.layer import check_size, parts_of

    options, settings = split_options(given)
    frame: Any = source
    if not getattr(frame, "active_geometry_name", None):
        return read_edges(source, None, options.crs, options, settings)
    check_size(len(frame))
    cells = _with_names(frame.drop(columns=frame.geometry.name))
    return read_edges(cells, list(map(parts_of, frame.geometry)), options.crs or frame.crs, options, settings)


def read_geojson(data: bytes, **given: Any) -> Network:
    from planner.readers.layers import geojson

    options, settings = split_options(given)
    return _build(geojson.read_geojson(data, options.columns), options, settings)


def read_geopackage(path: Path, **given: Any) -> Network:
    from planner.readers.layers import geopackage

    return _read_in_child(geopackage.read_geopackage, str(path), path.stat().st_size, given)


def read_shapefile(files: dict[str, Path], **given: Any) -> Network:
    """`files` are by their own names in lower case."""
    from planner.readers.layers import shapefiles

    size = sum(path.stat().st_size for path in files.values())
    return _read_in_child(
        shapefiles.read_shapefile, {name: str(path) for name, path in files.items()}, size, given
    )


def _read_in_child(read: Callable[..., "Layer"], source: object, size: int, given: dict[str, Any]) -> Network:
    options, settings = split_options(given)
    memory_bytes, cpu_s = (
        _BASE_MEMORY_BYTES + _MEMORY_PER_BYTE * size,
        _BASE_CPU_S + _CPU_S_PER_MB * (size >> 20),
    )
    try:
        layer = call_in_child(
            read, source, options.layer, options.columns, memory_bytes=memory_bytes, cpu_s=cpu_s
        )
    except ChildDiedError:
        raise TooLargeError(
            "file: it is damaged, or takes far more time or memory than its size should"
        ) from None
    return _build(layer, options, settings)


def _build(layer: "Layer", options: LayerOptions, settings: dict[str, Any]) -> Network:
    import pandas

    from planner.readers.crs import described_safely
    from planner.readers.layers.edges import read_edges

    crs = options.crs or (layer.crs and described_safely(layer.crs))
    cells = pandas.DataFrame(layer.columns, index=range(len(layer.lines)), dtype=object)
    return read_edges(_with_names(cells), layer.lines, crs, options, settings)


def _with_names(cells: Any) -> Frame:
    """A layer may have no column that is known, and its rows must be read all the same."""
    return cells if "name" in (column_key(str(title)) for title in cells) else cells.assign(name=None)
