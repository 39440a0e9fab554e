"""What Prometheus can scrape. No label ever holds a caller's text."""

from prometheus_client import Counter, Gauge, Histogram

from kosyak.internal.errors import KosyakError

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)

CALLS = Counter("kosyak_calls", "Calls finished. A stream counts when it ends.", ["method", "code"])
CALL_SECONDS = Histogram(
    "kosyak_call_seconds", "Time to answer a unary call.", ["method"], buckets=_SECONDS
)
COMMIT_SECONDS = Histogram("kosyak_commit_seconds", "Time of one group commit.", buckets=_SECONDS)
CHANGES = Counter("kosyak_changes", "Changes stored, such as moves.")
LIVE_GAMES = Gauge("kosyak_live_games", "Live games in the whole store: do not add up replicas.")
OPEN_STREAMS = Gauge("kosyak_open_streams", "Open streams and attachments on this server.")
TASKS = Gauge("kosyak_tasks", "asyncio tasks on this server.")
STORE_UP = Gauge("kosyak_store_up", "1 while the store works.")
REFUSALS = Counter("kosyak_refusals", "Refusals, by their reason or else HTTP status.", ["reason"])
SHED = Counter("kosyak_shed", "Work turned away, and callers cut off.", ["limit"])
CLOCK_MOVES = Counter("kosyak_clock_moves", "Moves made for a seat whose time ran out.")
PAUSED = Counter("kosyak_paused_seconds", "The store's downtime, in which all turn clocks stood.")
TROUBLE = Counter(
    "kosyak_trouble", "Heartbeats that reported trouble, which extends turns.", ["cause"]
)
LOG_LINES_DROPPED = Counter("kosyak_log_lines_dropped", "Lines that the log did not take.")
LOOP_LAG = Histogram(
    "kosyak_event_loop_lag_seconds", "How late the event loop gets to its work.", buckets=_SECONDS
)

# From zero, or an alert on a reason's increase would miss the first.
for _kind in KosyakError.__subclasses__():
    REFUSALS.labels(_kind.reason)
