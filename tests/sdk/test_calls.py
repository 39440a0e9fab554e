import asyncio
import inspect
import pickle
import subprocess
import sys
from dataclasses import fields, replace
from datetime import timedelta
from uuid import uuid4

import pytest

import kosyak_client as sdk
from kosyak.bots import greedy
from kosyak.engine import Deal, Game
from kosyak.internal.errors import error_for
from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import Bot, Client, Link, Player, Rules, Seat, Spectator, View
from kosyak_service.testing import running_server
from tests.harness.api import CODE_OF_REASON

HANDS = ["2C 7S JOKER", "8S 9H"]


async def test_a_bot_sees_the_same_views_as_in_process_once_a_turn(client):
    rules = Rules(joker_optional=True, turn_limit=80)
    table = await client.create_game(["Аня", Bot("random"), Bot("greedy")], seed="s", rules=rules)
    seen = []

    def bot(view):
        seen.append(View(**{field.name: getattr(view, field.name) for field in fields(View)}))
        return view.legal_moves[-1]

    result = await table.seat(0).run(bot)
    games = list(Record.from_json(await table.export()).replay())
    assert games[0] == Game.start(Deal.shuffled(3, "s"), rules)
    assert seen == [game.view(0) for game in games if game.seat_to_move == 0]
    assert result == games[-1].result == await table.wait()


async def test_a_streams_views_are_the_same_as_those_asked_for(client):
    table = await client.create_game(["a", "b", "c"], seed="views", turn_timeout=600)
    seats = [table.seat(n) for n in range(3)]
    for seat in seats:
        await seat.view()
    streams = {role: role.updates() for role in (seats[0], table.spectator())}
    for step in range(12):
        for role, updates in streams.items():
            streamed, asked = (await anext(updates)).view, await role.view()
            # Who is connected changes with no event.
            asked = replace(asked, connected=streamed.connected)
            assert streamed == asked == pickle.loads(pickle.dumps(streamed))
            assert (hash(streamed), repr(streamed)) == (hash(asked), repr(asked))
            assert list(vars(streamed).items()) == list(vars(asked).items())
        if step in (4, 8):
            await (table.stop_clock() if step == 4 else table.start_clock())
        else:
            mover = seats[asked.seat_to_move]
            await mover.play(greedy(await mover.view()), turn=asked.turn)
    for updates in streams.values():
        await updates.aclose()


async def test_a_seat_that_resigns_in_its_turn_waits_for_the_result(client, server):
    table = await client.create_game(["a", *[Bot("greedy")] * 4], seed="resigns", dealer=4)

    def resign(view):
        with Client(server.address) as other:
            other.host(table.link).resign(0)
        return view.legal_moves[0]

    assert await table.seat(0).run(resign) == await table.wait()


async def test_updates_from_a_cursor_still_have_the_whole_history(client):
    table = await client.create_game(["a", "b"], hands=HANDS, dealer=1)
    await table.seat(0).play("2C", turn=1)
    await table.seat(1).play(sdk.PASS, turn=2)
    await table.seat(1).resign()
    [update] = [update async for update in table.seat(1).updates(after=2)]
    assert update.view == await table.seat(1).view()
    assert [(event.sequence, event.mover) for event in update.events] == [
        (3, "client"),
        (4, "client"),
        (5, None),
    ]
    assert update.events[0].kind == sdk.PileTaken(1, ("2C",), sdk.Rank.TWO)
    assert update.view.history[1] == sdk.CardPlayed(0, sdk.Move("2C"))
    with pytest.raises(sdk.BadCursor):
        await anext(table.updates(after=6))


async def test_refusals_are_exceptions_of_their_own(client):
    table = await client.create_game(["a", "b"], hands=HANDS, dealer=1)
    with pytest.raises(sdk.MustPlay, match="leader"):
        await table.seat(0).play("pass", turn=1)
    with pytest.raises(sdk.CardNotInHand):
        await table.seat(0).run(lambda view: "AS")
    with pytest.raises(ValueError, match="None is not a move"):
        await table.seat(0).run(lambda view: None)
    with pytest.raises(sdk.NotAllowed):
        await client.seat(table.game_id, table.token).run(greedy)
    for token in ("wrong", "ключ\n"):
        with pytest.raises(sdk.BadToken):
            await client.seat(table.game_id, token).run(greedy)
    with pytest.raises(sdk.InvalidRequest, match="players"):
        await client.create_game(["alone"])
    assert (await table.view()).turn == 1


def test_every_reason_has_a_public_class():
    for reason, code in CODE_OF_REASON.items():
        kind = type(error_for(reason, ""))
        assert (kind.reason, kind.code) == (reason, code)
        assert getattr(sdk, kind.__name__) is kind
    assert error_for("FROM_A_LATER_SERVER", "").reason == "FROM_A_LATER_SERVER"


async def test_a_portals_calls(client):
    label = {"run": str(uuid4())}
    table = await client.create_game(
        [Player(open=True), Player("Борис", host=True)],
        turn_timeout=600,
        labels=label,
        player_ids=["u1", "u2"],
    )
    with pytest.raises(ValueError, match=r"use invitation\(\)"):
        table.seat(0)
    guest = await client.invitation(table.invitation(0).link).accept("Аня")
    await table.start_clock()
    replaced = await table.replace_token(1)
    view = await guest.view()
    assert (view.players[0], view.shown_up) == (Player("Аня"), {0})
    assert view.players[1] == Player("Борис", host=True)
    assert view.turn_timeout == timedelta(minutes=10) and view.turn_deadline.tzinfo
    assert await table.host_data() == sdk.HostData(label, ("u1", "u2"))
    await table.abort()
    [update] = [update async for update in table.spectator().updates()]
    assert update.view.abort_cause == "host"
    assert [event.kind for event in update.events[1:-1]] == [
        sdk.InvitationAccepted(0),
        sdk.ClockStarted(),
        sdk.TokenReplaced(1),
        sdk.SeatShownUp(0),
    ]

    second = await table.next_game()
    assert (await (await replaced.next_game()).view()).game_id == second.game_id
    listed = [game async for game in client.list_games(labels=label, page_size=1)]
    assert [(game.number, game.state) for game in listed] == [(2, "live"), (1, "finished")]
    await second.delete()
    async for entry in client.results():
        if entry.game.game_id == table.game_id:
            break
    assert entry.game == listed[1]
    assert (await anext(client.results(after=entry.cursor))).game.deleted


async def test_a_bot_that_is_overtaken_gets_the_result(client, server):
    table = await client.create_game(["a", "b"], hands=HANDS, dealer=1)

    def dawdle(view):
        with Client(server.address) as other:
            other.host(table.link).abort()
        return view.legal_moves[0]

    assert (await table.seat(0).run(dawdle)).reason is sdk.EndReason.ABORTED


async def test_an_async_bot_needs_the_asyncio_client(server):
    async def think(view):
        await asyncio.sleep(0)
        return greedy(view)

    async with sdk.AsyncClient(server.address) as client:
        assert (await (await client.create_game(["a", Bot("random")])).seat(0).run(think)).winners
    with Client(server.address) as client, pytest.raises(TypeError, match="AsyncClient"):
        client.create_game(["a", Bot("random")]).seat(0).run(think)


def test_a_seat_goes_to_another_process_as_one_string(server):
    program = """if True:
        import sys
        from kosyak_client import Seat
        with Seat.connect(input()) as seat:
            print(seat.run(lambda view: view.legal_moves[0]).winners)
        print([name for name in sys.modules if name.startswith(("kosyak_service", "structlog"))])
    """
    with Client(server.address) as client:
        table = client.create_game(["a", Bot("greedy")])
        link = table.seat(0).link
        output = subprocess.check_output([sys.executable, "-c", program], input=link, text=True)
        assert output == f"{table.wait().winners}\n[]\n"


def test_links(server):
    with Client(server.address, api_key="key") as client:
        table = client.create_game(["a", "b"])
        with pytest.raises(ValueError, match="API key"):
            _ = client.host(table.game_id).link
    link = table.seat(1).link
    assert str(Link.parse(f" {link}\r\n")) == link
    assert table.seat(1).token not in repr([Link.parse(link), table.seat(1)])
    with Spectator.connect(link) as spectator:
        assert not hasattr(spectator.view(), "hand")
        with pytest.raises(ValueError, match="another role's token"):
            _ = spectator.link
    with pytest.raises(ValueError, match="role host, not seat"):
        Seat.connect(table.link)
    with pytest.raises(ValueError, match="not a whole Kosyak link"):
        Seat.connect(link.partition("#")[0])
    with pytest.raises(sdk.KosyakError, match="closed"):
        table.view()


def test_the_raw_stub(server):
    with Client(server.address) as client:
        assert client.stub.CreateGame(pb.CreateGameRequest(players=[{}, {}])).game.turn == 1


@pytest.mark.parametrize("name", ["Client", "Seat", "Spectator", "Host", "Invitation", "Table"])
def test_both_clients_have_the_same_surface(name):
    def surface(kind):
        members = inspect.getmembers(kind, lambda m: callable(m) or isinstance(m, property))
        return {
            name: callable(member) and list(inspect.signature(member).parameters)
            for name, member in members
            if not name.startswith("_")
        }

    assert surface(getattr(sdk, name)) == surface(getattr(sdk, f"Async{name}"))


def test_a_blank_value_never_widens_a_call():
    with (
        running_server("--api-key", "key") as server,
        Client(server.address, api_key="key") as client,
    ):
        game_id = client.create_game(["a", "b"], player_ids=["u1", "u2"]).game_id
        for blank in ("", " ", None):
            for role in (client.host, client.spectator, client.seat, client.invitation):
                with pytest.raises(sdk.BadToken):
                    role(game_id, blank)
        for blank in ("", None):
            for attempt in (
                lambda value: list(client.list_games(player_id=value)),
                lambda value: list(client.list_games(table_id=value)),
                lambda value: client.poll_waiting_games(player_id=value),
            ):
                with pytest.raises((ValueError, TypeError), match="_id"):
                    attempt(blank)
        with pytest.raises(ValueError, match="idempotency_secret is blank"):
            client.create_game(["a", "b"], idempotency_secret="")
        with pytest.raises(ValueError, match="seat's link"):
            client.seat(game_id)
        assert [game.game_id for game in client.list_games()] == [game_id]
        client.host(game_id).abort()
    with pytest.raises(sdk.BadToken, match="api_key is blank"):
        Client(api_key="")
    with pytest.raises(ValueError, match="tls is blank"):
        Client(tls="")


@pytest.mark.parametrize(
    ("address", "tls", "scheme"),
    [
        ("games.example:50051", None, "kosyak+tls"),
        ("192.0.2.1:50051", None, "kosyak+tls"),
        ("games.example:50051", False, "kosyak"),
        ("http://games.example:50051", None, "kosyak"),
        ("http://games.example:50051", True, "kosyak+tls"),
        ("https://localhost:50051", None, "kosyak+tls"),
        ("localhost:50051", None, "kosyak"),
        ("unix:/run/kosyak", None, "kosyak"),
    ],
)
def test_tls_is_the_default_for_another_machine(address, tls, scheme):
    """No call is made."""
    with Client(address, tls=tls) as client:
        link = client.seat("game", "token").link
    assert link.startswith(f"{scheme}://")
    with Seat.connect(link) as seat:
        assert seat.link == link
