"""Holds what was acknowledged and streamed against what is stored."""

import asyncio
from collections import Counter

from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Refused, moves_in
from tests.harness.feeds import read_feed
from tests.soak.clocked import TIMEOUT
from tests.soak.ledger import Span

_READERS = 16
_GRACE, _MOST_EXTENSIONS = 30_000_000, 3
# A replica that was killed counts as trouble until it is declared gone.
_TROUBLE_LINGERS = 30_000_000
# After a fault the servers need a heartbeat or two, and one may have lost its timers.
_AFTER_A_FAULT = 7_000_000
# A timeout waits for each replica's next heartbeat, and the soak's load fills the machine.
_LATENESS = 6_000_000


class Checker:
    def __init__(self, api, ledger):
        self._api, self._ledger = api, ledger
        self.problems = list(ledger.problems)
        self.counts = Counter()
        self.lost_in_failovers = Counter()

    async def check(self):
        listed = {game.game_id: game async for game in self._listing()}
        game_ids = iter({*listed, *self._ledger.games})

        async def read():
            for game_id in game_ids:
                await self._check_game(game_id, listed.get(game_id))

        await asyncio.gather(*(read() for _ in range(_READERS)))
        await self._check_feed(listed)
        for game_id in self._ledger.deleted.keys() & listed.keys():
            self._lost("lost deletion", game_id, self._ledger.deleted[game_id])
        self.counts["games deleted"] = len(self._ledger.deleted)
        for surprise in self._ledger.surprises:
            self._lost(*surprise)

    def _lost(self, kind, detail, span):
        if self._ledger.may_be_lost(span):
            self.lost_in_failovers[kind] += 1
        else:
            self.problems.append((kind, detail))

    async def _check_game(self, game_id, summary):
        notes, events = self._ledger.games[game_id], []
        if summary:
            try:
                events = await self._read_whole(summary)
            except (Refused, ValueError) as error:
                self.problems.append(("damaged game", f"{game_id}: {error!r}"))
                return
        elif notes.dealt:
            self._lost("lost game", game_id, notes.dealt)

        if summary and summary.table_id in self._ledger.clocked:
            self._check_clock(game_id, events, *self._ledger.clocked[summary.table_id])
        by_clients = [event for event in events if event.mover == pb.MOVER_CLIENT]
        moves = set(zip((event.turn for event in by_clients), moves_in(by_clients), strict=True))
        for turn, move in moves - notes.sent:
            self.problems.append(("move that nobody sent", f"{move} on turn {turn} of {game_id}"))
        for turn, move, span in notes.acknowledged:
            if (turn, move) not in moves:
                self._lost("lost move", f"{move} on turn {turn} of {game_id}", span)
        for encoded in notes.streamed.keys() - {event.SerializeToString() for event in events}:
            event = pb.Event.FromString(encoded)
            span = Span(event.time.ToMicroseconds(), notes.streamed[encoded])
            self._lost("lost event", f"{event.sequence} of {game_id}", span)
        self.counts.update(
            {
                "games stored": bool(summary),
                "clients' moves stored": len(moves),
                "events streamed": len(notes.streamed),
            }
        )

    def _check_clock(self, game_id, events, prompt_seats, left_at):
        began_at, late = None, self._ledger.games[game_id].answered_late
        for event in events:
            time, is_move = event.time.ToMicroseconds(), bool(moves_in([event]))
            if is_move and event.mover == pb.MOVER_CLOCK and time < left_at:
                seat = getattr(event, event.WhichOneof("kind")).seat
                detail = f"turn {event.turn} of {game_id}, after {(time - began_at) / 1e6:.1f} s"
                was_answered = seat in prompt_seats and event.turn not in late
                if was_answered or time - began_at < TIMEOUT * 0.95:
                    self.problems.append(("stolen turn", detail))
                elif self._ran_too_long(began_at, time):
                    self.problems.append(("clock that stood", detail))
                self.counts["turns timed out"] += 1
            if is_move or event.HasField("clock_started"):
                began_at = time

    def _ran_too_long(self, began_at, ended_at):
        """Trouble excuses whole extensions, and its own length as downtime."""
        over = ended_at - began_at - TIMEOUT
        earlier = [span for span in self._ledger.troubles if span.start < ended_at]
        has_seen_trouble = any(span.end + _TROUBLE_LINGERS > began_at for span in earlier)
        extensions = min(max(0, over // _GRACE), _MOST_EXTENSIONS) if has_seen_trouble else 0
        self.counts["turns that ran long"] += bool(extensions)
        downtime = sum(
            min(span.end, ended_at) - max(span.start, began_at) + _AFTER_A_FAULT
            for span in earlier
            if span.end + _AFTER_A_FAULT > began_at
        )
        return over > extensions * (_GRACE + _LATENESS) + downtime + _LATENESS

    async def _read_whole(self, summary):
        request = pb.GetGameRequest(game_id=summary.game_id, after_sequence=0)
        stored = await self._api.call(request, API_KEY)
        game, events = stored.game, stored.events
        if [event.sequence for event in events] != list(range(1, game.sequence + 1)):
            raise ValueError("its events have a gap")
        if (summary.turn, summary.result) != (game.turn, game.result):
            raise ValueError(f"its summary (turn {summary.turn}) and events ({game.turn}) differ")
        if game.HasField("result"):
            exported = await self._api.call(pb.ExportGameRequest(game_id=game.game_id), API_KEY)
            Record.from_json(exported.record).verify()
        return events

    async def _check_feed(self, listed):
        finished = {id for id, game in listed.items() if game.state == pb.GAME_STATE_FINISHED}
        stored = await read_feed(self._api)
        times_fed = Counter(entry.game.game_id for entry in stored)
        deleted = self._ledger.deleted.keys() - listed.keys()
        for game_id in deleted - times_fed.keys():
            self._lost("lost result", game_id, self._ledger.deleted[game_id])
        finished |= deleted & times_fed.keys()
        for game_id in finished | times_fed.keys():
            if times_fed[game_id] != (game_id in finished):
                self.problems.append(
                    ("wrong feed", f"{game_id} is in it {times_fed[game_id]} times")
                )
        for entry in stored:
            if entry.game.game_id in deleted:
                if not entry.game.deleted or entry.game.players or entry.game.result.hands:
                    self.problems.append(("wrong feed", f"{entry.game.game_id} is not erased"))
            elif entry.game != listed.get(entry.game.game_id):
                self.problems.append(("wrong feed", f"{entry.game.game_id} is not as listed"))
        if [cursor for cursor, *_ in self._ledger.feed] != [entry.cursor for entry in stored]:
            self.problems.append(("wrong feed", "its reader ended up with other entries"))
        self.counts["results fed"] = len(stored)

    async def _listing(self):
        request = pb.ListGamesRequest(page_size=500)
        while True:
            page = await self._api.call(request, API_KEY)
            for game in page.games:
                yield game
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token
