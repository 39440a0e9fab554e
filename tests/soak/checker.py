"""Holds what was acknowledged and streamed against what is stored."""

import asyncio
from collections import Counter

from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Refused, moves_in
from tests.harness.feeds import read_feed
from tests.soak.ledger import Span

_READERS = 16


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

    async def _read_whole(self, summary):
        request = pb.GetGameRequest(game_id=summary.game_id, after_sequence=0)
        stored = await self._api.call(request, API_KEY)
        game, events = stored.game, stored.events
        if [event.sequence for event in events] != list(range(1, game.sequence + 1)):
            raise ValueError("its events have a gap")
        if (summary.turn, summary.result) != (game.turn, game.result):
            raise ValueError("its summary disagrees with its events")
        if game.HasField("result"):
            exported = await self._api.call(pb.ExportGameRequest(game_id=game.game_id), API_KEY)
            Record.from_json(exported.record).verify()
        return events

    async def _check_feed(self, listed):
        finished = {id for id, game in listed.items() if game.state == pb.GAME_STATE_FINISHED}
        stored = await read_feed(self._api)
        times_fed = Counter(entry.game.game_id for entry in stored)
        for game_id in finished | times_fed.keys():
            if times_fed[game_id] != (game_id in finished):
                self.problems.append(
                    ("wrong feed", f"{game_id} is in it {times_fed[game_id]} times")
                )
        for entry in stored:
            if entry.game != listed.get(entry.game.game_id):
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
