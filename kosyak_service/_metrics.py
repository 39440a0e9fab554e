"""What Prometheus can scrape. No label ever holds a caller's text."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)

CALLS = Counter("kosyak_calls", "Calls finished.", ["method", "code"])
CALL_SECONDS = Histogram(
    "kosyak_call_seconds", "Time to answer a unary call.", ["method"], buckets=_SECONDS
)
COMMIT_SECONDS = Histogram("kosyak_commit_seconds", "Time of one group commit.", buckets=_SECONDS)
CHANGES = Counter("kosyak_changes", "Changes stored, such as moves.")
LIVE_GAMES = Gauge("kosyak_live_games", "Games in progress in the whole store.")
OPEN_STREAMS = Gauge("kosyak_open_streams", "Open streams and attachments on this server.")
TASKS = Gauge("kosyak_tasks", "asyncio tasks on this server.")
STORE_UP = Gauge("kosyak_store_up", "1 while the store works.")
