"""Results that a rating can trust, from random tables whose players stall and leave."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from kosyak.internal import codec
from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from tests.contract.test_catalog import take_results
from tests.harness.api import API_KEY, Game, moves_in
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process

HABITS = "plays", "plays", "plays", "watches", "stays away"
WAYS_TO_LEAVE = "resigns", "is resigned", "is replaced", "is forgotten"


@dataclass
class Story:
    """What the server acknowledged in one game."""

    game: Game
    is_hosts: bool
    asked: set = field(default_factory=set)
    moves: dict = field(default_factory=dict)
    movers: set = field(default_factory=set)
    quitters: set = field(default_factory=set)
    removed: set = field(default_factory=set)


class RandomTable:
    def __init__(self, api, clock, random):
        self.api, self.clock, self.random = api, clock, random

    async def play(self):
        random, seats = self.random, self.random.randint(2, 5)
        kinds = [{}] * 6 + [{"bot": "greedy"}, {"open": True}]
        self.ids = [str(random.random()) for _ in range(seats)]
        self.policy, self.has_clock = random.randrange(3), random.random() < 0.75
        clock = {
            "turn_timeout": {"seconds": 60},
            "show_up_timeout": {"seconds": 60},
            "resign_after_timeouts": random.randint(1, 3),
        }
        game = await self.api.create(
            players=[{}, *random.choices(kinds, k=seats - 1)],
            rules={"turn_limit": random.randint(1, 8)},
            host_data={"player_ids": self.ids},
            next_game_policy=self.policy,
            **(clock if self.has_clock else {}),
        )
        self.present = {seat for seat, token in enumerate(game.created.seat_tokens) if token}
        stories = [Story(game, is_hosts=True)]
        while True:
            await self.play_game(stories[-1])
            if len(stories) == 4:
                return stories
            stories.append(await self.deal_after(stories[-1].game))

    async def deal_after(self, game):
        asked = set()
        if self.policy != pb.NEXT_GAME_POLICY_HOST_ONLY:
            for seat in self.random.sample(sorted(self.present), len(self.present)):
                if self.random.random() < 0.5:
                    await game.ask("NextGame", seat)
                    asked.add(seat)
        if self.policy == pb.NEXT_GAME_POLICY_ALL_SEATS and self.random.random() < 0.7:
            for seat in sorted(self.present - asked) if asked else ():
                await self.take_away(game, seat, self.random.choice(WAYS_TO_LEAVE[2:]))
        is_hosts = (await game.table()).game.game_id == game.id
        return Story(await game.next(game.host), is_hosts, asked)

    async def take_away(self, game, seat, way):
        if way == "is replaced":
            await game.change_seat(seat, bot="greedy")
        else:
            await self.api.call(pb.ForgetPlayerRequest(player_id=self.ids[seat]), API_KEY)
        self.present.remove(seat)

    async def play_game(self, story):
        game, random = story.game, self.random
        habits = {seat: random.choice(HABITS) for seat in sorted(self.present)}
        for seat, habit in habits.items():
            if habit != "stays away":
                await game.view(seat)
        while not (view := await game.wait_until(waits_for_no_bot)).HasField("result"):
            seat = view.seat_to_move
            playing = [each for each in sorted(self.present) if not view.seats[each].resigned]
            if playing and random.random() < 0.15:
                await self.leave(story, random.choice(playing), random.choice(WAYS_TO_LEAVE))
            elif habits.get(seat) == "plays":
                move = codec.legal_moves_from_wire(await game.view(seat))[0]
                for _attempt in range(2):
                    await game.move(seat, view.turn, move)
                story.moves[view.turn] = move
                story.movers.add(seat)
            elif self.has_clock:
                await self.clock.advance(60)
                await game.wait_until(lambda new, view=view: new.sequence > view.sequence)
            else:
                await self.leave(story, seat, "is resigned")

    async def leave(self, story, seat, way):
        game = story.game
        if way == "resigns":
            await game.ask("Resign", seat)
        elif way == "is resigned":
            await game.ask("Resign", game.host, seat=seat)
        else:
            await self.take_away(game, seat, way)
        (story.quitters if way == "resigns" else story.removed).add(seat)


def waits_for_no_bot(view):
    seat = view.seats[view.seat_to_move]
    return view.HasField("result") or not (seat.player.bot or seat.resigned)


def check(story, view, events, record):
    winners, departures = set(view.result.winners), [seat.departure for seat in view.seats]
    players = [seat.player for seat in view.seats]
    clients = {seat for seat, player in enumerate(players) if not (player.bot or player.open)}
    is_against_bots = len(clients) < 2 and any(player.bot for player in players)
    willing = story.asked | story.movers | story.quitters
    if winners and not story.is_hosts:
        losers = {seat for seat in clients - winners if departures[seat] != pb.DEPARTURE_NEVER_CAME}
        assert losers <= willing
        assert is_against_bots or len(willing) > 1 or story.quitters
    for winner in winners:
        seat = view.seats[winner]
        assert seat.shown_up if view.HasField("turn_timeout") else not seat.player.open
        assert not departures[winner]
        assert {made.by for made in record.moves if made.seat == winner} != {"clock"}
    if all(player.bot or seat in story.movers for seat, player in enumerate(players)):
        assert winners

    resigned = {e.seat_resigned.seat: e.mover for e in events if e.HasField("seat_resigned")}
    for seats, mover in ((story.quitters, pb.MOVER_CLIENT), (story.removed, pb.MOVER_HOST)):
        assert seats == {seat for seat in resigned if resigned[seat] == mover}
    assert story.quitters == {s for s, how in enumerate(departures) if how == pb.DEPARTURE_RESIGNED}
    assert story.moves.items() <= dict(enumerate(moves_in(events), 1)).items()

    assert set(record.verify().result.winners) == winners
    assert [player.departure for player in record.players] == [
        *map(codec.DEPARTURES.get, departures)
    ]


async def test_nobody_loses_unasked_and_every_act_is_on_record(new_store, monkeypatch):
    store, clock, random, seen = new_store("sqlite"), ManualClock(), Random(1), Counter()
    # So that the server's secret shuffles are the same in every run.
    monkeypatch.setattr("secrets.token_hex", lambda size: random.randbytes(size).hex())
    async with server_in_this_process(store, "grpc", clock) as api:
        tables = [await RandomTable(api, clock, random).play() for _ in range(60)]
        stories = [story for table in tables for story in table]
        feed = {entry.game.game_id: entry.game for entry in await take_results(api, len(stories))}
    # A new server knows only what the stored events say.
    async with server_in_this_process(store, "grpc", clock) as api:
        for story in stories:
            game = story.game.via(api)
            view, told = await game.view(), feed[game.id]
            record = Record.from_json((await game.ask("ExportGame", None)).record)
            check(story, view, await game.events(), record)
            assert view.result == told.result
            assert [s.departure for s in view.seats] == [s.departure for s in told.seats]
            seen.update([(story.is_hosts, bool(view.result.winners))])
            seen.update(player.departure for player in record.players)
    assert len(seen) == 4 + 5, "every outcome and every departure has occurred"
