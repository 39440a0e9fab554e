"""A restart under running clocks: every seat attaches again, and moves once it sees its turn."""

import asyncio
import secrets
import sqlite3
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import servers
from benchmarks.players import API_KEY, Players, bearer
from benchmarks.stored import renamed, rows_of
from kosyak.v1 import kosyak_pb2 as pb

_MOVES_IN = 20
_SECONDS_LEFT = range(5, 26)
_STREAMS = 4
_COMMANDS_A_MESSAGE = 200

Seat = tuple[str, str]
"""A game's id and a token."""


class Recovery(NamedTuple):
    seconds: float
    """Until every seat has had its first message, and each move its answer."""
    turns_lost: int


async def measure(games: int) -> Recovery:
    with servers.scratch_folder() as folder:
        seats = await _fill(store := folder / "games.db", games)
        with servers.kosyak(store) as server:
            players, began = Players([server.address]), time.perf_counter()
            shares = (_attach(players.stubs[0], seats[n::_STREAMS]) for n in range(_STREAMS))
            lost = await asyncio.gather(*shares)
            seconds = time.perf_counter() - began
            await players.close()
    return Recovery(seconds, len(set().union(*lost)))


async def _fill(store: Path, games: int) -> list[Seat]:
    """Plays one real game for each length of clock, and copies their rows under new ids."""
    with servers.kosyak(store) as server:
        players = Players([server.address])
        played = await asyncio.gather(*(_begin(players.stubs[0], each) for each in _SECONDS_LEFT))
        await players.close()
    seats = [(each.game.game_id, token) for each in played for token in each.seat_tokens]
    with closing(sqlite3.connect(store)) as database, database:
        models = [(each.seat_tokens, *rows_of(database, each.game.game_id)) for each in played]
        for tokens, old, tables in islice(cycle(models), games - len(played)):
            new = secrets.token_hex(12)
            seats += [(f"{new}-1", token) for token in tokens]
            for table, rows in tables.items():
                if copies := [[renamed(value, old, new) for value in row] for row in rows]:
                    marks = ",".join("?" * len(copies[0]))
                    database.executemany(f"INSERT INTO {table} VALUES ({marks})", copies)
    return seats


async def _begin(stub: Any, seconds: int) -> pb.CreateGameResponse:
    request = pb.CreateGameRequest(players=[pb.Player()] * 2, rules=pb.Rules(deadlock_circles=100))
    request.turn_timeout.seconds = seconds
    created: pb.CreateGameResponse = await stub.CreateGame(request, metadata=bearer(API_KEY))
    game_id, game = created.game.game_id, created.game
    while game.turn <= _MOVES_IN:
        token = bearer(created.seat_tokens[game.seat_to_move])
        game = (await stub.GetGame(pb.GetGameRequest(game_id=game_id), metadata=token)).game
        if game.can_pass:
            reply = await stub.Pass(pb.PassRequest(game_id=game_id, turn=game.turn), metadata=token)
        else:
            play = pb.PlayRequest(game_id=game_id, turn=game.turn, card=game.legal_plays[0].card)
            play.declared_rank = game.legal_plays[0].declared_rank
            reply = await stub.Play(play, metadata=token)
        game = reply.game
    return created


async def _attach(stub: Any, seats: list[Seat]) -> set[str]:
    """Returns the games in which the clock moved."""
    call, outbox, lost = stub.StreamSeats(), asyncio.Queue[list[pb.Command]](), set()
    unheard, unanswered = set(range(len(seats))), set()

    async def write() -> None:
        for start in range(0, len(seats), _COMMANDS_A_MESSAGE):
            commands = [
                pb.Command(attachment=n, attach=pb.Attach(game_id=game_id, token=token))
                for n, (game_id, token) in enumerate(seats[start:][:_COMMANDS_A_MESSAGE], start)
            ]
            while not outbox.empty():
                commands += outbox.get_nowait()
            await call.write(pb.StreamSeatsRequest(commands=commands))
        while True:
            await call.write(pb.StreamSeatsRequest(commands=await outbox.get()))

    writer = asyncio.create_task(write())
    async for message in call:
        moves = []
        for notice in message.notices:
            number, game = notice.attachment, notice.update.game
            assert not notice.ended.HasField("refusal"), notice
            if notice.HasField("answer"):
                unanswered.remove(number)
                if notice.answer.HasField("refusal"):
                    lost.add(seats[number][0])
            elif number in unheard:
                unheard.remove(number)
                events = notice.update.events[_MOVES_IN:]
                if any(e.mover == pb.MOVER_CLOCK and e.turn == _MOVES_IN + 1 for e in events):
                    lost.add(game.game_id)
                if game.turn == _MOVES_IN + 1 and (game.legal_plays or game.can_pass):
                    unanswered.add(number)
                    move = pb.Move(turn=game.turn, take_pile=pb.TakePile())
                    if game.legal_plays:
                        move.play.CopyFrom(game.legal_plays[0])
                    moves.append(pb.Command(attachment=number, move=move))
        if moves:
            outbox.put_nowait(moves)
        if not unheard and not unanswered:
            break
    writer.cancel()
    call.cancel()
    return lost
