"""The stated limits on games and streams. Each refusal names its setting."""

from collections import Counter
from collections.abc import Hashable

from kosyak.internal.errors import LimitReached
from kosyak_service import _metrics
from kosyak_service._clock import SECOND, Clock
from kosyak_service._settings import Settings


class GameLimits:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self._allowance = float(settings.new_games_burst)
        self._allowance_at = clock.now()

    def admit(self, live_games: int) -> None:
        settings, now = self._settings, self._clock.now()
        if live_games >= settings.max_live_games:
            raise LimitReached(
                f"the limit of {settings.max_live_games} live games is reached "
                "(--max-live-games): wait for one to end"
            )
        earned = max(0, now - self._allowance_at) / SECOND * settings.new_games_per_second
        self._allowance = min(settings.new_games_burst, self._allowance + earned)
        self._allowance_at = now
        if self._allowance < 1:
            raise LimitReached(
                f"the limit of {settings.new_games_per_second:g} new games a second is reached "
                "(--new-games-per-second, --new-games-burst): try again shortly"
            )
        self._allowance -= 1


class StreamLimits:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._open = 0
        self._by_token: Counter[Hashable] = Counter()
        _metrics.OPEN_STREAMS.set_function(lambda: self._open)

    def take(self, token: Hashable | None) -> None:
        most, most_a_token = self._settings.max_streams, self._settings.max_streams_per_token
        if self._by_token[token] >= most_a_token and token is not None:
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
