"""Tables with a turn clock, at which some seats answer promptly and the others never do.

Each keeps to one replica, so its seats must sit out that replica's faults. They follow the table
from game to game on one stream each, and resume by cursor.
"""

import asyncio
from contextlib import aclosing
from uuid import uuid4

from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import Game, Refused
from tests.soak.ledger import Span, now

TIMEOUT = 4_000_000
CLOCKED_LABELS = {"soak": "clocked"}
_THINKING_SECONDS = 1
_GAMES_AT_A_TABLE = 2


class ClockedTable:
    def __init__(self, replica, prompt_seats, ledger):
        self._api, self._prompt_seats, self._ledger = replica.patient, prompt_seats, ledger

    async def play_until(self, stopping):
        while not stopping.is_set():
            began_at = now()
            game = await self._api.create(
                rules={"turn_limit": 12},
                turn_timeout={"seconds": TIMEOUT // 10**6},
                next_game_policy=pb.NEXT_GAME_POLICY_ALL_SEATS,
                idempotency_secret=str(uuid4()),
                host_data={"labels": CLOCKED_LABELS},
            )
            self._ledger.games[game.id].dealt = Span.since(began_at)
            seats = [asyncio.create_task(self._sit(game, seat, stopping)) for seat in (0, 1)]
            try:
                # A failover may undo an end that one seat has seen, and leave the other alone.
                done, _ = await asyncio.wait(seats, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            except Refused as refusal:
                self._ledger.refused(game.id, refusal.reason, began_at)
            finally:
                for seat in seats:
                    seat.cancel()
            self._ledger.clocked[game.created.game.table_id] = self._prompt_seats, now()

    async def _sit(self, first, seat, stopping):
        request = pb.StreamEventsRequest(game_id=first.id, follow_table=True)
        place, answered = (1, 0), None
        async with aclosing(self._api.stream(request, first.token(seat))) as stream:
            async for message in stream:
                if not message.HasField("game"):
                    continue
                view, request.after_cursor = message.game, message.cursor
                game = Game(self._api, view.game_id, first.created)
                for event in message.events:
                    expected = place[0], place[1] + 1
                    if (view.number, event.sequence) != expected:
                        self._ledger.problems.append(("gap in a stream", f"{expected} {game.id}"))
                    is_last = event.HasField("game_ended")
                    place = (view.number + 1, 0) if is_last else (view.number, event.sequence)
                    self._ledger.games[game.id].streamed.setdefault(
                        event.SerializeToString(), now()
                    )
                if view.HasField("result"):
                    if view.number == _GAMES_AT_A_TABLE or stopping.is_set():
                        return
                    await game.ask("NextGame", seat)
                elif seat == view.seat_to_move and answered != (game.id, view.turn):
                    answered = game.id, view.turn
                    if seat in self._prompt_seats and not view.seats[seat].resigned:
                        await self._move(game, view)

    async def _move(self, game, view):
        seen_at, move = now(), codec.legal_moves_from_wire(view)[0]
        await asyncio.sleep(_THINKING_SECONDS)
        notes, sent_at = self._ledger.games[game.id], now()
        notes.sent.add((view.turn, move))
        if sent_at - seen_at > TIMEOUT // 2:  # This process was starved, so the seat was late.
            notes.answered_late.add(view.turn)
        try:
            await game.move(view.seat_to_move, view.turn, move)
        except Refused as refusal:
            # The checker judges a turn that the clock took.
            if "the clock ran out" not in refusal.message and refusal.reason != "GAME_OVER":
                raise
        else:
            self._ledger.acknowledge(game.id, view.turn, move, sent_at)


class DeletedTable:
    """It also notes when its replica is slow to write, as on a busy machine: that is trouble."""

    def __init__(self, replica, ledger):
        self._api, self._ledger = replica.patient, ledger

    async def play_until(self, stopping):
        while not stopping.is_set():
            began_at = now()
            game = await self._api.create(idempotency_secret=str(uuid4()))
            try:
                await game.ask("DeleteGame", game.host)
            except Refused as refusal:
                self._ledger.refused(game.id, refusal.reason, began_at)
            span = self._ledger.deleted[game.id] = Span.since(began_at)
            # Deleting a live game takes a second by itself.
            if span.end - span.start > 2_000_000:
                self._ledger.troubles.append(span)
