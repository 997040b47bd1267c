"""Check the areas of reaches from random junctions against `route`.

python -m benchmarks.reach ../shared/data/osm/heidelberg.osm.pbf ../shared/data/osm/columbus.osm.pbf
"""

import sys
from pathlib import Path

import numpy as np

from planner import Router, read_network
from tests.support.reach_check import excesses_s

ORIGINS, STREETS_PER_AREA = 8, 25
QUERY = {"depart_at": "2027-03-02T17:30", "confidence": 0.9, "budgets_s": [300, 600, 1200, 2400]}


def main(map_file: Path) -> None:
    router = Router(read_network(map_file))
    origins = np.random.default_rng(0).choice(router.network.nodes.points, ORIGINS).tolist()
    queries = (QUERY | {"origin": {"lon": lon, "lat": lat}} for lon, lat in origins)
    excess_s = np.concatenate([excesses_s(router, query, STREETS_PER_AREA) for query in queries])
    late = np.count_nonzero(excess_s > 30)
    print(f"{map_file.name}: {late} of {len(excess_s)} side streets take over 30 s longer than the budget")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        main(Path(name))
