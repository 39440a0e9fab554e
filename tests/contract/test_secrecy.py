"""Two games that differ only in cards that a viewer has not seen look the same to that viewer."""

import asyncio
from contextlib import aclosing
from random import Random

import pytest

from kosyak.engine import Deal, Game, pack
from tests.harness.api import Refused
from tests.service.test_stream_seats import attach, seats_on
from tests.service.test_stream_seats import move as move_command


def twin_deals(random, players, viewer):
    """Hidden cards are swapped until a deal turns up in which the same moves are legal."""
    cards = random.sample(pack(players), 8 * players)
    game = Game.start(Deal([cards[seat::players] for seat in range(players)], players - 1))
    moves = []
    while (
        len(moves) < 10 and not (after := game.play(move := random.choice(game.legal_moves))).result
    ):
        game, moves = after, [*moves, move]
    spare = list(pack(players))
    for card in cards:
        spare.remove(card)
    hands = [list(hand) for hand in game.deal.hands]
    for _ in range(100):
        seat = random.choice([seat for seat in range(players) if seat != viewer])
        trial, place, swap = (
            [list(hand) for hand in hands],
            random.randrange(8),
            random.randrange(len(spare)),
        )
        trial[seat][place] = spare[swap]
        try:
            twin = Game.start(Deal(trial, players - 1))
            for move in moves:
                twin = twin.play(move)
        except ValueError:
            continue
        spare[swap], hands = hands[seat][place], trial
    return game.deal, Deal(hands, players - 1), moves


async def all_that_is_received(api, deal, moves, viewer):
    game = await api.create(*(" ".join(hand) for hand in deal.hands))
    who = {"spectator": game.spectator, "host": game.host}.get(viewer, viewer)
    received = []

    async def note(call):
        try:
            received.append(await call)
        except Refused as refusal:
            received.append(refusal)

    async with aclosing(game.stream(who)) as stream:
        for turn, move in enumerate(moves, 1):
            while not (message := await anext(stream)).HasField("game"):
                pass
            message.ClearField("cursor")  # It follows from the last event and its time.
            received.append(message)
            seat = message.game.seat_to_move
            await note(game.ask("GetGame", who, after_sequence=0))
            await note(game.ask("ExportGame", who))
            await note(game.table(who))
            # A probe with each kind of card must not tell who holds it.
            for probe in ("pass", "JOKER=2", "7H"):
                await note(game.move(who, turn + (seat == viewer), probe))
            reply = await game.move(seat, turn, move)
            received += [reply] * (seat == viewer)
    for item in received:
        for event in getattr(item, "events", ()):
            event.ClearField("time")
    return repr(received).replace(game.created.game.table_id, "TABLE")


async def all_that_a_seat_stream_receives(api, deal, moves, viewer):
    game = await api.create(*(" ".join(hand) for hand in deal.hands))
    who = {"spectator": game.spectator, "host": game.host}.get(viewer, viewer)
    received = []
    async with seats_on(api) as seats:
        await seats.send(attach(0, game, who))
        for turn, move in enumerate(moves, 1):
            received.append(update := await seats.next(0, "update"))
            update.ClearField("cursor")
            for event in update.events:
                event.ClearField("time")
            seat = update.game.seat_to_move
            for probe in ("pass", "JOKER=2", "7H"):
                await seats.send(move_command(0, turn + (seat == viewer), probe))
                received.append(await seats.next(0, "answer"))
            await game.move(seat, turn, move)
    return repr(received).replace(game.created.game.table_id, "TABLE")


@pytest.mark.parametrize("players", [2, 3, 4, 5])
async def test_unseen_cards_change_nothing_that_a_viewer_receives(api, backend, players):
    async def compare(viewer, receive):
        one, other, moves = twin_deals(Random(f"{players} {viewer}"), players, viewer)
        assert one != other and moves
        seen = [await receive(api, deal, moves, viewer) for deal in (one, other)]
        assert seen[0] == seen[1]

    ways = [all_that_is_received, *[all_that_a_seat_stream_receives] * (backend[1] == "grpc")]
    viewers = [0, players - 1, "spectator", "host"]
    await asyncio.gather(*(compare(viewer, way) for viewer in viewers for way in ways))
