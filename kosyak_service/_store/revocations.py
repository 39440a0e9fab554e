"""When each player's tokens from IssueToken were last revoked.

Every server keeps all of it in memory, and each heartbeat brings what is new. So checking a token
costs no round trip. A replica whose heartbeat is 2 s old takes no player's token until it has had
another, so RevokeTokens need only wait for those 2 s. A million revoked players add 140 MB to a
server, and a second to its start.
"""

from collections.abc import Sequence

from kosyak_service._store.commit import LOCK_RESULTS
from kosyak_service._store.database import Row, Statement
from kosyak_service._store.store import Store

_ROWS_A_PAGE = 10_000
_READ = "SELECT player, revoked_at FROM kosyak_revocations WHERE revoked_at > $1 ORDER BY 2"
# Each time is later than all before it, whatever the clocks say, so a reader misses none.
_REVOKE = """INSERT INTO kosyak_revocations (player, revoked_at) VALUES ($1,
        coalesce((SELECT max(revoked_at) + 1 FROM kosyak_revocations WHERE revoked_at >= $2), $2))
    ON CONFLICT (player) DO UPDATE SET revoked_at = excluded.revoked_at"""
_PRUNE = "DELETE FROM kosyak_revocations WHERE revoked_at < $1"


class Revocations:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._times: dict[bytes, int] = {}
        self._latest = 0

    def time_of(self, player: bytes) -> int:
        """`player` is a hash of the id. 0 if their tokens were never revoked."""
        return self._times.get(player, 0)

    async def load(self) -> None:
        page = f"{_READ} LIMIT {_ROWS_A_PAGE}"
        while rows := await self._store.read(page, self._latest, urgent=True):
            self.learn(rows)

    def asking_for_news(self) -> Statement:
        return _READ, (self._latest,)

    def learn(self, news: Sequence[Row]) -> None:
        for player, revoked_at in news:
            self._times[player] = self._latest = revoked_at

    async def add(self, player: bytes, now: int, *, drop_before: int) -> None:
        await self._store.run(
            (LOCK_RESULTS, ()), (_REVOKE, (player, now)), (_PRUNE, (drop_before,))
        )
