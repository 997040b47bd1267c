"""What routing derives from a network, kept in one file whose arrays are mapped into memory.

A large network then opens in a moment, costs memory only where queries go, and is shared among processes.
The file is pickled, like the compiled kernels, so it belongs in the user's own cache and nowhere else.
"""

import hashlib
import pickle
import sys
from functools import cache
from mmap import ACCESS_COPY, PAGESIZE, mmap
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import numpy as np

from planner.graph.access import Access
from planner.traffic.arcs import Arcs
from planner.traffic.potentials import References

_SIZE_BYTES = 8


class Prepared(NamedTuple):
    """For a car. The access holds the topology, and that the network."""

    access: Access
    arcs: Arcs
    references: References

    def write(self, file: BinaryIO) -> None:
        """The arrays, each on its own pages; then all else; and last where that begins."""
        topology, spans = self.access.topology, list[tuple[int, int]]()
        _ = topology.hierarchy, topology.snapper.index, self.access.snappable, self.access.components
        _ = topology.network.edges.unhindered_s, topology.network.edges.is_assumed

        def write_array(buffer: pickle.PickleBuffer) -> bool:
            """Say whether it is left to the pickle."""
            if is_small := buffer.raw().nbytes < PAGESIZE:
                return is_small
            file.write(bytes(-file.tell() % PAGESIZE))
            spans.append((file.tell(), file.tell() + file.write(buffer)))
            return False

        objects = pickle.dumps(self, protocol=5, buffer_callback=write_array)
        start = file.tell()
        pickle.dump(spans, file)
        file.write(objects)
        file.write(start.to_bytes(_SIZE_BYTES))

    @classmethod
    def read(cls, path: Path) -> Self:
        """A file that `write` made, under the same `code_version`."""
        with path.open("rb") as file:
            # Kernels are compiled for arrays that can be written to, though none of these ever is.
            mapped = memoryview(mmap(file.fileno(), 0, access=ACCESS_COPY))
            file.seek(int.from_bytes(mapped[-_SIZE_BYTES:]))
            spans = pickle.load(file)
            return pickle.load(file, buffers=[mapped[start:end] for start, end in spans])


@cache
def code_version() -> str:
    """A hash of all that a file depends on, but for its network."""
    digest = hashlib.sha256(f"{sys.version} {np.__version__}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
