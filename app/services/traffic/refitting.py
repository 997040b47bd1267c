"""Fit a network to the stored readings that its fit does not hold yet."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app.schemas.networks import NetworkSummary
from app.services.container import Services
from app.services.traffic.pieces import unpack_table, write_parquet
from app.storage.feeds import FeedStore, PieceKind
from planner.errors import InvalidInputError
from planner.fitting.fit import Fit, fit

# Readings of single edges come last, since they say the most about those edges.
_KINDS: dict[PieceKind, str] = {"trip_ends": "trips", "pings": "pings", "readings": "readings"}


def refit(services: Services, reference: str, **options: Any) -> NetworkSummary:
    """Each kind is fitted in turn, and the report is that of the last. `options` are those of `fit`."""
    networks, store = services.networks, FeedStore(services.database)
    follower = networks.follower(reference)
    after = networks.summary(follower.network_id).fitted_traffic_version
    through, fits, faults = networks.traffic_version(follower.network_id), list[Fit](), []
    with TemporaryDirectory() as folder:
        for kind, noun in _KINDS.items():
            pieces = store.read(follower.feed, store.entries(follower.feed, [kind], after, through))
            tables = follower.pieces.tables(pieces) if kind == "readings" else map(unpack_table, pieces)
            if write_parquet(tables, path := Path(folder, kind)):
                network = fits[-1].network if fits else follower.weekly.network
                try:
                    fits.append(fit(network, (path, f"the stored {noun}"), **options))
                except InvalidInputError as error:
                    faults.append(f"the stored {noun} cannot be fitted: {str(error).removeprefix('file: ')}")
    if not fits:
        since = " that its fit does not hold already" * bool(after)
        raise InvalidInputError(
            "; ".join(faults) or f"the network has no stored readings{since}; send some first"
        )
    network, report = fits[-1]
    report.notes += [
        f"{earlier.matched:,} rows of {earlier.layout} were fitted first." for _, earlier in fits[:-1]
    ]
    report.notes += [f"{fault[0].upper()}{fault[1:]}." for fault in faults]
    return networks.add(network, follower.network_id, fit=report, fitted_traffic_version=through)
