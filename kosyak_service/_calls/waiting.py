"""PollWaitingGames: the turns that wait for a client, in the order of the writer logs."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from typing import NamedTuple

from kosyak.internal.errors import BadCursor, InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import cursors, requests
from kosyak_service._calls.access import Access, own_filter
from kosyak_service._calls.streams.waker import Audience
from kosyak_service._queues.fair import FairQueue
from kosyak_service._store.change_feed import turns_with
from kosyak_service._store.queries import Listed, Queries
from kosyak_service._store.writer_log import WriterRow
from kosyak_service._table.keys import Credential
from kosyak_service._table.setup import tag_of, tags_of

_LONGEST_WAIT_SECONDS = 60
# A poll may be woken for turns that its other filters leave out, and must not query each time.
_SECONDS_BETWEEN_LOOKS = 0.05


class _Mark(NamedTuple):
    """A cursor has one for each writer log."""

    writer: int
    epoch: int
    seen: int
    """The log's end at the time. A change up to here may have ended a turn, and so hidden it."""
    read: int
    """The waiting turns up to here have been reported."""


class _Filters(NamedTuple):
    labels: tuple[bytes, ...]
    player: bytes | None
    size: int


class WaitingGames:
    def __init__(self, queries: Queries, access: Access, audience: Audience) -> None:
        self._queries, self._access, self._audience = queries, access, audience
        self._looks = FairQueue("polls", at_once=2, most_a_caller=256, most=20_000)

    async def poll(self, request: pb.PollWaitingGamesRequest, caller: Credential) -> bytes:
        requests.check_labels("labels", request.labels)
        requests.check_player_id("player_id", request.player_id)
        size = requests.page_size_of(request.page_size)
        if (wait := requests.seconds_in("wait", request.wait)) < 0:
            raise InvalidRequest(f"wait must be 0 s or more, not {wait:f} s")
        sight = self._access.sight_of(caller)
        player = tag_of("player", player_id) if (player_id := own_filter(sight, request)) else None
        filters = _Filters(tuple(tags_of(request.labels, ())), player, size)
        scope = cursors.scope_of(b"waiting", filters.player or b"", *filters.labels)
        marks = _marks_in(request.after_cursor, scope) if request.after_cursor else []

        loop = asyncio.get_running_loop()
        give_up_at = loop.time() + min(float(wait), _LONGEST_WAIT_SECONDS)
        topic = turns_with(player or min(filters.labels, default=None))
        with self._audience.joined(caller, topic) as waker:
            while True:
                async with self._looks.turn(scope):
                    rows, marks = await self._look(marks, filters)
                self._access.require_current(caller)
                if rows or loop.time() >= give_up_at:
                    break
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(give_up_at):
                        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                        await waker.wait()
        return pb.PollWaitingGamesResponse(
            games=[sight.of(self._queries.summary(row)) for row in rows],
            cursor=cursors.encode(scope, *chain.from_iterable(marks)),
        ).SerializeToString()

    async def _look(
        self, marks: Sequence[_Mark], filters: _Filters
    ) -> tuple[list[Listed], list[_Mark]]:
        writers = await self._writers_since(marks)
        read = dict.fromkeys(writers, 0) | {mark.writer: mark.read for mark in marks}
        found = {
            writer: await self._queries.waiting(writer, read[writer], row.position, *filters)
            for writer, row in writers.items()
            if read[writer] < row.position
        }
        # From each writer in turn, so that a busy one starves no other.
        mixed = (row for rows in zip_longest(*found.values()) for row in rows if row)
        page = list(cursors.page_of(mixed, filters.size))
        on_page = set(map(id, page))
        for writer, rows in found.items():
            taken = [row.position for row in rows if id(row) in on_page]
            is_read_through = len(taken) == len(rows) < filters.size
            read[writer] = (
                writers[writer].position if is_read_through else max(taken, default=read[writer])
            )
        if found:
            # The games were read after the logs' ends, so the cursor must cover later changes.
            writers = await self._writers_since(_marks_of(writers, read))
        return page, _marks_of(writers, read)

    async def _writers_since(self, marks: Sequence[_Mark]) -> dict[int, WriterRow]:
        writers = await self._queries.writers()
        for writer, epoch, seen, _ in marks:
            if writer not in writers or not await self._queries.has_kept(
                writers[writer], epoch, seen
            ):
                raise BadCursor(
                    "after_cursor is from another store, or from changes that this one has lost: "
                    "send none to start again"
                )
        return writers


def _marks_of(writers: Mapping[int, WriterRow], read: Mapping[int, int]) -> list[_Mark]:
    return [
        _Mark(writer, row.epoch, row.position, read.get(writer, 0))
        for writer, row in writers.items()
    ]


def _marks_in(cursor: str, scope: str) -> list[_Mark]:
    numbers = [part for part in cursors.decode(cursor, scope) if isinstance(part, int)]
    if not numbers or len(numbers) % 4:
        raise BadCursor("after_cursor is not from a poll with these filters: send none to start")
    return [_Mark(*numbers[start : start + 4]) for start in range(0, len(numbers), 4)]
