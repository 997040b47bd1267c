from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

from app.jobs.local import local_workers
from planner.archive import save_network
from tests.builders import edge, router_for


def test_workers_can_be_dismissed_while_they_send_results():
    save_network(router_for(edge("ab", 1)).network, file := BytesIO())

    def dismiss_early():
        with local_workers(2, "job", "network", file.getvalue()) as workers:
            sending = [workers.executor.submit(bytes, 20_000_000) for _ in range(8)]
            return len(sending[0].result())

    with ThreadPoolExecutor(1) as watched:
        assert [watched.submit(dismiss_early).result(120) for _ in range(4)] == [20_000_000] * 4
