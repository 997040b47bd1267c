"""No kernel is first compiled inside a route's time limit, where it would stop the search."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from numba.core.dispatcher import Dispatcher

from planner import Router, read_definition
from planner.demo import demo_city
from planner.routing.warming import load_search
from tests.support.random_networks import DEPART_AT, at, random_network


def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("planner.kernels")]
    kernels = [own for module in modules for own in vars(module).values() if isinstance(own, Dispatcher)]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}


def compiled_by_routes():
    load_search()
    before = compiled()
    trips = [(read_definition(random_network(seed)), "n0", "end") for seed in range(10)]
    for network, origin, destination in [*trips, (demo_city(), "x2y2", "x30y28")]:
        router, ends = Router(network), {"origin": origin, "destination": destination}
        last = router.route(ends, depart_at=DEPART_AT).routes[0].edges[-1]
        closures = [{"edge": last, "start": at(0), "end": at(7200)}]
        router.route(ends, depart_at=DEPART_AT, confidence=0.9, closures=closures)
        router.route(ends, depart_at=DEPART_AT, objective="cvar", max_states=3, max_routes=2)
        router.route(ends, arrive_by=at(3600))
    return [name for name, _ in compiled() - before]


def test_a_first_route_loads_every_kernel_that_a_later_one_can_need():
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        assert fresh.submit(compiled_by_routes).result() == []
