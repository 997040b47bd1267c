"""Read the GraphML that OSMnx saves."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx
import osmnx

from planner.errors import InvalidInputError
from planner.network.core import Network
from planner.readers.crs import described_safely
from planner.readers.graph import CRS_REMEDY, GRAPH_FAULTS, read_graph


def read_graphml(path: Path, **overrides: Any) -> Network:
    edge_types = {"osmid": str, "oneway": _flag_or_tag, "typical_s": float, "free_flow_s": float}
    try:
        graph = osmnx.load_graphml(path, node_dtypes={"osmid": str}, edge_dtypes=edge_types)
    except (ParseError, networkx.NetworkXError, LookupError, *GRAPH_FAULTS) as error:
        raise InvalidInputError(f"the file is not GraphML as OSMnx saves it: {error!s:.200}") from None
    crs = str(graph.graph.get("crs", "epsg:4326")).strip()
    graph.graph["crs"] = described_safely(_proj_string(crs) if crs.startswith("{") else crs, CRS_REMEDY)
    return read_graph(graph, **overrides)


def _flag_or_tag(text: str) -> bool | str:
    """With `all_oneway`, OSMnx leaves OpenStreetMap's own tag."""
    return {"True": True, "False": False}.get(text, text)


def _proj_string(parameters: str) -> str:
    """Old versions of OSMnx saved a dictionary of PROJ's parameters."""
    pairs = re.findall(r"'(\w+)': u?'?([^',}]*)", parameters[:1000])
    code = next((value for key, value in pairs if key == "init"), None)
    return code or " ".join(
        f"+{key}" + f"={value}" * (value != "True") for key, value in pairs if value != "False"
    )
