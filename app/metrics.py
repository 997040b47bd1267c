"""What `/metrics` tells Prometheus. Labels hold no text from queries, so their number is bounded."""

from prometheus_client import Counter, Gauge, Histogram

REQUEST_SECONDS = Histogram(
    "betimes_request_seconds",
    "Time to answer a request.",
    ["operation", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)
SEARCHES = Gauge("betimes_searches", "Searches that are running or waiting for a thread.")
DATABASE_FAULTS = Counter("betimes_database_faults", "Times that the database was away or full.")
JOBS = Gauge("betimes_jobs", "Unfinished jobs in the database.", ["status"])
JOB_ROWS = Counter("betimes_job_rows", "Rows of jobs that this process has stored.", ["outcome"])
READINGS = Counter("betimes_reading_rows", "Rows of readings that this process was sent.", ["outcome"])
FEED_AGE = Gauge("betimes_feed_age_seconds", "From a network's newest reading until now.", ["network"])
COVERAGE = Gauge(
    "betimes_promise_coverage", "The share of recent promises that held.", ["network", "confidence"]
)
