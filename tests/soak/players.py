"""Tables whose seats follow their games on StreamSeats, and move as fast as they can."""

import asyncio
from uuid import uuid4

from kosyak.engine import PASS
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import Refused
from tests.soak.ledger import Span, now

_GAMES_AT_A_TABLE = 3


class LiveTable:
    def __init__(self, api, links, ledger, random):
        self._api, self._links, self._ledger, self._random = api, links, ledger, random

    async def play_until(self, stopping):
        while not stopping.is_set():
            bots = [{"bot": "random"}] * (self._random.random() < 0.2)
            known_since = now()
            game = await self._api.create(
                players=[{}, {}, *bots], rules={"turn_limit": 200}, idempotency_secret=str(uuid4())
            )
            try:
                for number in range(1, _GAMES_AT_A_TABLE + 1):
                    self._ledger.games[game.id].dealt = Span.since(known_since)
                    known_since = await self._play(game, known_since)
                    if stopping.is_set() or number == _GAMES_AT_A_TABLE:
                        break
                    dealt_at = now()
                    game, known_since = await game.next(0), dealt_at
            except Refused as refusal:
                self._ledger.refused(game.id, refusal.reason, known_since)

    async def _play(self, game, known_since):
        """Returns the time of the last event that a seat got, once one has seen the end."""
        # Most tables keep to one replica. At the others, every move crosses between the two.
        links = self._random.sample(self._links, 2)
        orders = [links, links[::-1] if self._random.random() < 0.25 else links]
        seats = [Seat(game, n, orders[n], self._ledger, known_since) for n in (0, 1)]
        tasks = [asyncio.create_task(seat.play()) for seat in seats]
        try:
            _, playing = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            # The other seat must hear of the end too, unless a failover has undone it.
            while playing and (await asyncio.wait(playing, timeout=2))[1]:
                if not (await game.view()).HasField("result"):
                    break
        finally:
            for task in tasks:
                task.cancel()
        for task in tasks:
            if task.done():
                task.result()
        return min(seat.known_since for seat in seats)


class Seat:
    def __init__(self, game, seat, links, ledger, known_since):
        self._game_id, self._token = game.id, game.token(seat)
        self._links, self._ledger, self._notes = links, ledger, ledger.games[game.id]
        self._sequence = 0
        self.known_since = known_since

    async def play(self):
        while reason := await self._follow():
            if reason != "TRY_AGAIN":
                self._ledger.refused(self._game_id, reason, self.known_since)
                self._sequence = 0
            if reason in ("GAME_NOT_FOUND", "INTERNAL"):
                return
            await asyncio.sleep(0.3)

    async def _follow(self):
        """Plays on one attachment. Returns the reason if that fails before the game's end."""
        link = next((link for link in self._links if link.is_open), None)
        if link is None:
            return "TRY_AGAIN"
        unanswered, is_over = {}, False
        with link.attached(self._game_id, self._token, self._sequence) as (inbox, send):
            while unanswered or not is_over:
                notice = await inbox.get()
                if notice.HasField("update"):
                    view = notice.update.game
                    self._note(notice.update.events)
                    is_over = view.HasField("result")
                    if (view.legal_plays or view.can_pass) and view.turn not in unanswered:
                        move, command = self._choose(view)
                        self._notes.sent.add((view.turn, move))
                        unanswered[view.turn] = move, now()
                        send(command)
                elif reason := notice.answer.refusal.reason or notice.ended.refusal.reason:
                    return reason
                elif notice.HasField("answer"):
                    turn = notice.answer.turn
                    self._ledger.acknowledge(self._game_id, turn, *unanswered.pop(turn))
        return None

    def _note(self, events):
        for event in events:
            if event.sequence != self._sequence + 1:
                detail = f"{event.sequence} after {self._sequence} in {self._game_id}"
                self._ledger.problems.append(("gap in a stream", detail))
            self._sequence, self.known_since = event.sequence, event.time.ToMicroseconds()
            self._notes.streamed.setdefault(event.SerializeToString(), now())

    def _choose(self, view):
        if not view.legal_plays:
            return PASS, pb.Move(turn=view.turn, take_pile=pb.TakePile())
        # A retry must be the same move, but a turn that a failover gave back should get another.
        play = view.legal_plays[(view.turn + len(self._ledger.failovers)) % len(view.legal_plays)]
        return codec.play_from_wire(play), pb.Move(turn=view.turn, play=play)
