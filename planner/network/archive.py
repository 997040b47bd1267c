"""A network as one file: NumPy arrays and a JSON header in a zip, with nothing pickled."""

from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from planner.arrays import Ragged
from planner.assumed import AssumedTraffic
from planner.distributions import Distributions
from planner.errors import InvalidInputError
from planner.network.core import Edges, Network, Nodes, Profiles
from planner.network.definition import Settings

FORMAT_VERSION = 1
_TABLES: dict[str, Any] = {
    "nodes": Nodes,
    "edges": Edges,
    "profiles": Profiles,
    "distributions": Distributions,
}


def save_network(network: Network, file: BinaryIO) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "settings": network.settings.model_dump(),
        "assumed": network.assumed,
    }
    columns = {"turn_restrictions": network.turn_restrictions} | {
        f"{table}.{column}": getattr(getattr(network, table), column)
        for table in _TABLES
        for column in _columns(table)
    }
    arrays: dict[str, Any] = {}
    for name, column in columns.items():
        if isinstance(column, Ragged):
            arrays |= {f"{name}.first": column.first, f"{name}.values": column.values}
        else:
            (header if isinstance(column, list) else arrays)[name] = column
    np.savez(file, header=np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays)


def load_network(file: BinaryIO | Path) -> Network:
    """Open a file that `save_network` wrote. Its arrays are trusted, so never pass an upload."""
    with np.load(file, allow_pickle=False) as arrays:
        header = msgspec.json.decode(arrays["header"].data)
        if header["format_version"] > FORMAT_VERSION:
            raise InvalidInputError("this network was stored by a later release; upgrade Betimes")

        def read(name: str) -> Any:
            if f"{name}.first" in arrays:
                return Ragged(arrays[f"{name}.first"], arrays[f"{name}.values"])
            return header[name] if name in header else arrays[name]

        tables = {
            table: kind(*(read(f"{table}.{column}") for column in _columns(table)))
            for table, kind in _TABLES.items()
        }
        return Network(
            settings=Settings.model_validate(header["settings"]),
            turn_restrictions=read("turn_restrictions"),
            assumed=msgspec.convert(header["assumed"], AssumedTraffic),
            **tables,
        )


def _columns(table: str) -> list[str]:
    kind = _TABLES[table]
    return list(kind._fields) if issubclass(kind, tuple) else [field.name for field in fields(kind)]
