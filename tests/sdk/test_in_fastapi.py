"""The SDK's values as the types of a FastAPI service."""

from dataclasses import is_dataclass
from typing import get_args

import pytest
from fastapi import FastAPI
from httpx import ASGITransport, AsyncClient
from pydantic import TypeAdapter, ValidationError

import kosyak_client as sdk
from kosyak.records import Record

VALUES = [kind for name in sdk.__all__ if is_dataclass(kind := getattr(sdk, name))]
HAPPENINGS = get_args(sdk.Happening) + get_args(sdk.TableHappening)


@pytest.fixture
async def table(server):
    async with sdk.AsyncClient(server.address) as client:
        hands = ["7S JOKER", "2D 3D"]
        table = await client.create_game(["Аня", "Борис"], hands=hands, dealer=1, turn_timeout=600)
        table.client = client
        yield table


@pytest.mark.parametrize("kind", [*VALUES, Record], ids=lambda kind: kind.__name__)
def test_every_value_has_a_schema(kind):
    for mode in ("validation", "serialization"):
        assert TypeAdapter(kind).json_schema(mode=mode)["properties"]


async def test_values_come_back_from_json_as_they_were(table):
    await table.start_clock()
    await table.seat(0).play("7S", turn=1)
    await table.seat(1).play("pass", turn=2)
    await table.stop_clock()
    await table.replace_token(1)
    view = await table.seat(0).play("JOKER=8", turn=3)
    [update] = [update async for update in table.seat(0).updates()]
    page = await table.client.list_games_page(table_id=table.game_id)
    assert {sdk.SeatShownUp, sdk.TokenReplaced} < {type(event.kind) for event in update.events}
    for kind, value in [
        (sdk.SeatView, view),
        (sdk.Update[sdk.SeatView], update),
        (sdk.Result, view.result),
        (sdk.GamesPage, page),
    ]:
        adapter = TypeAdapter(kind)
        assert adapter.validate_json(adapter.dump_json(value, warnings="error")) == value
    assert TypeAdapter(sdk.Move).validate_json('"JOKER=8"').is_joker
    with pytest.raises(ValidationError, match="not a card"):
        TypeAdapter(sdk.Card).validate_python("1H")


async def test_routes_take_moves_and_return_views_and_updates(table):
    app, seat = FastAPI(), table.seat(0)

    @app.post("/move")
    async def move(move: sdk.Move, turn: int) -> sdk.SeatView:
        return await seat.play(move, turn=turn)

    @app.get("/update")
    async def update() -> sdk.Update[sdk.GameView]:
        return await anext(seat.updates())

    @app.get("/untyped")
    async def untyped():
        return await anext(seat.updates())

    async with AsyncClient(transport=ASGITransport(app), base_url="http://portal") as web:
        assert (await web.post("/move?move=seven&turn=1")).status_code == 422
        view = (await web.post("/move?move=7S&turn=1")).json()
        assert (view["hand"], view["pile"]) == (["JOKER"], ["7S"])
        assert view["history"][-1] == {"type": "card_played", "seat": 0, "move": "7S"}
        typed, plain = [(await web.get(path)).json() for path in ("/update", "/untyped")]
        for events in (typed["events"], plain["events"]):
            kinds = [event["kind"]["type"] for event in events]
            assert kinds == ["game_started", "seat_shown_up", "card_played"]
        assert "hand" not in typed["view"]
        schemas = (await web.get("/openapi.json")).json()["components"]["schemas"]
    tags = {schemas[kind.__name__]["properties"]["type"]["const"] for kind in HAPPENINGS}
    assert len(tags) == len(HAPPENINGS)
    assert all("type" in schemas[kind.__name__]["required"] for kind in HAPPENINGS)
