"""Time calls, and print Markdown tables."""

import time

import numpy as np


def timed(function, *arguments):
    """The CPU time of a call in milliseconds, and its result."""
    start = time.process_time()
    result = function(*arguments)
    return 1000 * (time.process_time() - start), result


def spread(times_ms):
    return " / ".join(
        f"{value:.1f}" if value < 100 else f"{value:,.0f}" for value in np.percentile(times_ms, [50, 95])
    )


def table_header(*titles):
    table_row(*titles)
    table_row(*["---"] * len(titles))


def table_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
