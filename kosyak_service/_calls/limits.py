"""The stated limits on games and streams. Each refusal names its setting."""

import math
from collections import Counter, OrderedDict
from collections.abc import Hashable

from kosyak.internal.errors import LimitReached
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._base.settings import Settings
from kosyak_service._observe import metrics

_CALLERS_REMEMBERED = 50_000
_DAY = 86_400 * SECOND


class GameLimits:
    """The API key may use up a limit. Anyone else gets no more than is left for the others."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self._allowance = float(settings.new_games_burst)
        self._allowance_at = clock.now()
        self._recent = _Usage(settings.new_games_burst / settings.new_games_per_second * SECOND)
        self._of_the_day = _Usage(_DAY)

    def admit(self, live_games: int, *, address: str | None, table_id: str | None) -> None:
        """An anonymous creator has an `address`, and a next game has a `table_id`."""
        settings, now, caller = self._settings, self._clock.now(), table_id or address
        room = settings.max_live_games - live_games
        if room <= 0:
            raise LimitReached(
                f"the limit of {settings.max_live_games} live games is reached "
                "(--max-live-games): wait for one to end"
            )
        if address is not None and room <= min(live_games, self._of_the_day.of(address, now)):
            raise LimitReached(
                f"this address has had its share of the {settings.max_live_games} live games "
                "(--max-live-games, --trusted-proxy): wait for some to end"
            )
        earned = max(0, now - self._allowance_at) / SECOND * settings.new_games_per_second
        self._allowance = min(settings.new_games_burst, self._allowance + earned)
        self._allowance_at = now
        has_had_share = caller is not None and self._recent.of(caller, now) >= self._allowance
        if self._allowance < 1 or has_had_share:
            whose = f"this {'table' if table_id else 'address'}'s share of " * has_had_share
            raise LimitReached(
                f"{whose}the limit of {settings.new_games_per_second:g} new games a second is "
                "reached (--new-games-per-second, --new-games-burst): try again shortly"
            )
        self._allowance -= 1
        if caller is not None:
            self._recent.add(caller, now)
        if address is not None:
            self._of_the_day.add(address, now)


class _Usage:
    """A count for each caller, which fades with time."""

    def __init__(self, fading_time: float) -> None:
        self._fading_time = fading_time
        self._counts: OrderedDict[str, tuple[float, int]] = OrderedDict()

    def of(self, caller: str, now: int) -> float:
        count, counted_at = self._counts.get(caller, (0, now))
        return count * math.exp(min(0, counted_at - now) / self._fading_time)

    def add(self, caller: str, now: int) -> None:
        self._counts[caller] = self.of(caller, now) + 1, now
        self._counts.move_to_end(caller)
        if len(self._counts) > _CALLERS_REMEMBERED:
            self._counts.popitem(last=False)


class StreamLimits:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._open = 0
        self._by_token: Counter[Hashable] = Counter()
        metrics.OPEN_STREAMS.set_function(lambda: self._open)

    def take(self, token: Hashable | None, *, is_shared: bool = False) -> None:
        """A token that a crowd shares has no limit of its own while the server is half empty."""
        most, most_a_token = self._settings.max_streams, self._settings.max_streams_per_token
        is_limited = token is not None and not (is_shared and self._open < most // 2)
        if is_limited and self._by_token[token] >= most_a_token:
            if is_shared:
                raise LimitReached(
                    f"half of the {most} open streams are in use (--max-streams), so this table "
                    "takes no more spectators: try again later"
                )
            raise LimitReached(
                f"the limit of {most_a_token} open streams for one token is reached "
                "(--max-streams-per-token): close one"
            )
        if self._open >= most:
            raise LimitReached(
                f"the limit of {most} open streams is reached (--max-streams): try again later"
            )
        self._open += 1
        self._by_token[token] += 1

    def give_back(self, token: Hashable | None) -> None:
        self._open -= 1
        self._by_token[token] -= 1
        if not self._by_token[token]:
            del self._by_token[token]
