"""A network as one file: NumPy arrays and a JSON header in a zip, with nothing pickled."""

from dataclasses import fields
from pathlib import Path
from sys import intern
from typing import Any, BinaryIO

import msgspec
import numpy as np

from planner.arrays import Ragged
from planner.assumed import AssumedTraffic
from planner.distributions import Distributions
from planner.errors import InvalidInputError
from planner.network.core import NO_TURN_DELAYS, Edges, Network, Nodes, Profiles, TurnDelays
from planner.network.definition import Settings
from planner.network.gazetteer import Gazetteer
from planner.network.roads import Condition, Road

FORMAT_VERSION = 2
_TABLES: dict[str, Any] = {
    "nodes": Nodes,
    "edges": Edges,
    "profiles": Profiles,
    "distributions": Distributions,
    "turn_delays": TurnDelays,
    "places": Gazetteer,
}


def save_network(network: Network, file: BinaryIO) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "settings": network.settings.model_dump(),
        "assumed": network.assumed,
        "roads": [road.model_dump(exclude_defaults=True) for road in network.roads],
        "turn_conditions": {
            row: own.model_dump(exclude_defaults=True) for row, own in network.turn_conditions.items()
        },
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
        if header["format_version"] == 1:
            header |= _lacking_in_version_1(len(header["edges.ids"]))

        # Many edges have one name, and JSON gives each its own copy.
        header["edges.names"] = list(map(intern, header["edges.names"]))

        def read(name: str) -> Any:
            if f"{name}.first" in arrays:
                return Ragged(arrays[f"{name}.first"], arrays[f"{name}.values"])
            return header[name] if name in header else arrays[name]

        stored = {name.removesuffix(".first") for name in [*header, *arrays]}
        tables = {
            table: kind(**{c: read(f"{table}.{c}") for c in _columns(table) if f"{table}.{c}" in stored})
            for table, kind in _TABLES.items()
        }
        return Network(
            settings=Settings.model_validate(header["settings"]),
            turn_restrictions=read("turn_restrictions"),
            assumed=msgspec.convert(header["assumed"], AssumedTraffic),
            roads=[Road.model_validate(road) for road in header["roads"]],
            turn_conditions={
                int(row): Condition.model_validate(own) for row, own in header["turn_conditions"].items()
            },
            **tables,
        )


def _lacking_in_version_1(edge_count: int) -> dict[str, Any]:
    delays = {f"turn_delays.{column}": empty for column, empty in NO_TURN_DELAYS._asdict().items()}
    return delays | {"edges.road": np.zeros(edge_count, np.int32), "roads": [{}], "turn_conditions": {}}


def _columns(table: str) -> list[str]:
    kind = _TABLES[table]
    return list(kind._fields) if issubclass(kind, tuple) else [field.name for field in fields(kind)]
