"""Pins the current store format: `python -m tests.data.make_store`. Never redo a released one."""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner
from google.protobuf.json_format import MessageToDict

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.commands import backup
from tests.harness.api import API_KEY, method_of
from tests.harness.clock import ManualClock
from tests.harness.postgres import Postgres
from tests.harness.servers import server_in_this_process
from tests.harness.stores import query

SECRET = "0123456789abcdef" * 4


async def first_reply(api, request, token):
    if method_of(request).startswith("Stream"):
        async with aclosing(api.stream(request, token)) as stream:
            return await anext(stream)
    return await api.call(request, token)


async def fill(api):
    """Gives the calls whose replies are pinned."""
    first = await api.create(
        "7S",
        "8S",
        "9S",
        players=[{"name": "Аня"}, {"name": "Борис"}, {"open": True}],
        host_data={"labels": {"cup": "winter"}, "player_ids": ["u1", "u2", ""]},
        turn_timeout={"seconds": 86_400},
        show_up_timeout={"seconds": 3600},
        time_bank={"seconds": 600},
        resign_after_timeouts=1,
        next_game_policy=pb.NEXT_GAME_POLICY_HOST_ONLY,
    )
    await first.play("7S")
    second = await first.next(first.host)
    change = pb.ChangeSeatRequest(
        table_id=first.id,
        seat=0,
        player={"name": "Вера"},
        player_id="u3",
        idempotency_secret=SECRET,
    )
    newcomer = (await api.call(change, API_KEY)).seat_token
    await second.ask("StartClock", second.host)
    await second.ask("StopClock", second.host)
    deleted = await api.create()
    await deleted.ask("DeleteGame", deleted.host)
    cursor = (await api.call(pb.PollWaitingGamesRequest(), API_KEY)).cursor
    plain = await api.create("2C 7S", "8S 9S", host_data={"player_ids": ["u1", "u4"]})
    await plain.play("2C")
    clocked = await api.create(turn_timeout={"seconds": 60}, show_up_timeout={"seconds": 30})
    host = (await clocked.ask("ReplaceToken", clocked.host, role=pb.ROLE_HOST)).token
    player = (await api.call(pb.IssueTokenRequest(player_id="u1"), API_KEY)).token
    place = (await first_reply(api, pb.StreamEventsRequest(game_id=plain.id), API_KEY)).cursor
    [result, _] = (await first_reply(api, pb.StreamResultsRequest(), API_KEY)).entries
    return [
        (pb.GetGameRequest(game_id=first.id, after_sequence=0), first.token(1)),
        (pb.ExportGameRequest(game_id=first.id), first.spectator),
        (pb.GetTableRequest(table_id=first.id), newcomer),
        (pb.GetTableRequest(table_id=deleted.id), deleted.spectator),
        (change, API_KEY),
        (pb.ListGamesRequest(table_id=first.id), API_KEY),
        (pb.StreamResultsRequest(after_cursor=result.cursor), API_KEY),
        (pb.PollWaitingGamesRequest(after_cursor=cursor), API_KEY),
        (pb.GetTableRequest(table_id=clocked.id), host),
        (pb.ListGamesRequest(), player),
        (pb.StreamEventsRequest(game_id=plain.id, after_cursor=place), API_KEY),
        (pb.PassRequest(game_id=plain.id, turn=2), f"{API_KEY}/u4"),
    ]


async def postgres_tables():
    with Postgres() as postgres:
        async with server_in_this_process(url := postgres.new_database(), "grpc", ManualClock()):
            lines = postgres.dump(url, "--schema-only", "--no-owner").splitlines(keepends=True)
    comments_and_settings = "\n", "--", "SET ", "SELECT ", "\\"
    return "".join(line for line in lines if not line.startswith(comments_and_settings))


async def main():
    with TemporaryDirectory() as folder:
        store, lines = f"{folder}/games.db", []
        async with server_in_this_process(store, "grpc", ManualClock()) as api:
            calls = await fill(api)
            [(version,)] = await query(store, "PRAGMA user_version")
            stem = Path(__file__).with_name(f"store-{version}")
            stem.with_suffix(".sqlite3").unlink(missing_ok=True)
            arguments = [str(stem.with_suffix(".sqlite3")), "--store", store]
            assert CliRunner().invoke(backup, arguments).exit_code == 0
        # As the test will be, a server that has just started, with no seat connected.
        async with server_in_this_process(store, "grpc", ManualClock()) as api:
            for request, token in calls:
                reply = MessageToDict(await first_reply(api, request, token))
                reply.pop("cursor", None)  # A poll's names the run of the server that answers.
                call = {"method": method_of(request), "request": MessageToDict(request)}
                lines.append(
                    json.dumps(call | {"token": token, "reply": reply}, ensure_ascii=False)
                )
    stem.with_suffix(".calls.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")
    stem.with_name(f"postgres-{version}.sql").write_text(await postgres_tables(), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
