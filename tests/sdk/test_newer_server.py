"""Today's SDK and command against a server from a later release."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import kosyak_client as sdk
from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1 import kosyak_pb2_grpc
from tests.cli.running import kosyak

NEW = 99
NEW_FIELD = b"\xf8\x06\x01"  # Field 111, set to 1.
SEVEN = pb.Card(rank=pb.RANK_SEVEN, suit=pb.SUIT_SPADES)
CARDS = [SEVEN, pb.Card(rank=NEW, suit=pb.SUIT_SPADES), pb.Card(rank=pb.RANK_SEVEN, suit=NEW)]
PLAYS = [{"card": card} for card in CARDS] + [
    {"card": {"rank": "RANK_JOKER"}, "declared_rank": NEW}
]
RULES = pb.Rules.FromString(pb.Rules(turn_limit=50_000).SerializeToString() + NEW_FIELD)
RESULT = pb.Result(reason=NEW, abort_cause=NEW, winners=[0], hands=[{}, {"cards": CARDS}])
KINDS = [
    {"game_started": {"dealer": 1, "card_counts": [4, 4]}},
    *({"card_played": {"seat": 0, **play}} for play in PLAYS),
    {"pile_taken": {"seat": 1, "cards": CARDS, "unfollowed_rank": NEW}},
    {"pile_discarded": {"seat": 1, "cards": CARDS}},
    {},
    {"game_ended": {"result": RESULT}},
]
EVENTS = [pb.Event(sequence=n, mover=NEW, **kind) for n, kind in enumerate(KINDS, 1)]
SUMMARY = pb.GameSummary(
    game_id="over",
    state=NEW,
    deal_kind=NEW,
    rules=RULES,
    result=RESULT,
    players=[{"bot": "new"}, {}],
)


def game(game_id):
    shared = pb.Game(game_id=game_id, turn=2, rules=RULES, seats=[{}, {}], deal_kind=NEW)
    shared.MergeFrom(pb.Game(pile=PLAYS, next_game_policy=NEW, viewer_seat=0, hand=CARDS))
    rest = {
        "over": pb.Game(result=RESULT),
        "live": pb.Game(seat_to_move=0, legal_plays=PLAYS),
        "only-new-moves": pb.Game(seat_to_move=0, legal_plays=PLAYS[1:]),
    }
    shared.MergeFrom(rest[game_id])
    return shared


class NewerServer(kosyak_pb2_grpc.KosyakServiceServicer):
    def GetGame(self, request, context):
        return pb.GetGameResponse(game=game(request.game_id), events=EVENTS)

    def StreamEvents(self, request, context):
        yield pb.StreamEventsResponse(game=game(request.game_id), events=EVENTS)

    def StreamSeats(self, requests, context):
        for request in requests:
            for command in request.commands:
                update = next(self.StreamEvents(command.attach, context))
                notices = [
                    {"attachment": command.attachment, **n} for n in ({}, {"update": update})
                ]
                yield pb.StreamSeatsResponse(notices=notices)

    def ListGames(self, request, context):
        return pb.ListGamesResponse(games=[SUMMARY])

    def StreamResults(self, request, context):
        yield pb.StreamResultsResponse(entries=[{"cursor": c, "game": SUMMARY} for c in "ab"])


@pytest.fixture(scope="module")
def address():
    server = grpc.server(ThreadPoolExecutor(4))
    kosyak_pb2_grpc.add_KosyakServiceServicer_to_server(NewerServer(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(None)


async def test_the_feed_and_the_listing_go_on(connect, address):
    client = connect(address)
    [listed] = [game async for game in client.list_games()]
    assert listed.result == sdk.Result(sdk.EndReason.UNKNOWN, (0,), ((), ("7S",)))
    assert (listed.abort_cause, listed.state) == ("unknown", "finished")
    assert (listed.deal_kind, listed.rules.turn_limit) == ("unknown", 50_000)
    results = client.results()
    assert [await anext(results) for _ in "ab"] == [sdk.ResultEntry(c, listed) for c in "ab"]
    await results.aclose()


async def test_a_view_keeps_all_that_can_be_read(connect, address):
    view = await connect(address).seat("live", "token").view()
    assert (view.deal_kind, view.rules.turn_limit) == ("unknown", 50_000)
    assert view.next_game_policy == "unknown"
    assert view.hand == view.pile == view.legal_moves == ("7S",)


async def test_a_game_is_followed_and_played_to_its_end(connect, address):
    seat = connect(address).seat("over", "token")
    [update] = [update async for update in seat.updates()]
    assert [event.sequence for event in update.events] == [1, 2, 7, 9]
    assert {event.mover for event in update.events} == {"unknown"}
    assert (await seat.run(None)).reason is sdk.EndReason.UNKNOWN


async def test_a_bot_is_not_asked_to_choose_from_nothing(connect, address):
    with pytest.raises(sdk.KosyakError, match="newer version"):
        await connect(address).seat("only-new-moves", "token").run(None)


def test_the_command_says_what_it_can(address):
    def output(*arguments):
        run = kosyak(*arguments, env={"KOSYAK_SERVER": address, "KOSYAK_API_KEY": "key"}, input="")
        assert run.exit_code == 0
        return run.stdout

    link = f"kosyak://{address}/seat/over#token"
    for command in ("watch", "play"):
        told = output(command, link)
        assert (
            "does not know how the cards were dealt" in told and "Game over: for a reason" in told
        )
    assert "ended UNKNOWN" in output("bot", "greedy", link)
    assert "UNKNOWN" in output("games", "list")
    assert "(unknown)" in output("games", "show", "over")
    shown = json.loads(output("games", "show", "over", "--json"))
    assert (shown["deal_kind"], shown["result"]["reason"]) == ("unknown", "UNKNOWN")
