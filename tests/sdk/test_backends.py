"""What a web request, a history page and a nightly job need."""

import asyncio
import logging
import os
import signal
import subprocess
from uuid import uuid4

import pytest

import kosyak_client as sdk
from kosyak_service.testing import running_server

DEAL = {"hands": ["7S 2C", "KD 9H"], "dealer": 1}


async def test_a_move_returns_the_view_with_its_whole_history(client):
    table = await client.create_game(["Аня", "Борис"], **DEAL)
    for turn, (seat, move) in enumerate([(0, "7S"), (1, "pass"), (0, "2C")], 1):
        await table.seat(seat).view()  # From now on it is connected.
        view = await table.seat(seat).play(move, turn=turn)
        assert view == await table.seat(seat).view() and len(view.history) > turn
    assert view.result.winners == (0,)


async def test_a_listing_goes_on_from_a_page_token(client, connect, server):
    labels = {"run": str(uuid4())}
    ids = [(await client.create_game(["a", "b"], labels=labels)).game_id for _ in range(3)]
    first = await client.list_games_page(labels=labels, page_size=2)
    token = first.next_page_token
    last = await connect(server.address).list_games_page(labels=labels, page_token=token)
    assert [game.game_id for game in first.games + last.games] == ids[::-1]
    assert last.next_page_token is None
    with pytest.raises(sdk.InvalidRequest, match="these filters"):
        await client.list_games_page(page_token=token)


async def test_results_can_stop_once_they_have_caught_up(connect):
    with running_server() as server:
        client, ended = connect(server.address), []
        for count in (0, 100, 1):  # A message holds 100 entries.
            for _ in range(count):
                await (table := await client.create_game(["a", "b"])).abort()
                ended.append(table.game_id)
            entries = [entry async for entry in client.results(follow=False)]
            assert [entry.game.game_id for entry in entries] == ended
        assert [each async for each in client.results(entries[-2].cursor, follow=False)] == [
            entries[-1]
        ]


async def test_a_request_has_its_own_limits_and_leaves_the_client_as_it_was(connect):
    with running_server() as server:
        client = connect(server.address, timeout=3600, retry_for=3600)
        table = await client.create_game(["a", "b"])
        hasty = client.with_options(timeout=0.2).with_options(retry_for=0.2)
        os.kill(server.pid, signal.SIGSTOP)
        try:
            patient = asyncio.ensure_future(table.view())
            for call in (hasty.list_bots(), hasty.host(table.link).view()):
                with pytest.raises(sdk.TryAgain, match="DEADLINE_EXCEEDED"):
                    await call
            for stream in (hasty.results(follow=False), hasty.host(table.game_id).updates()):
                with pytest.raises(sdk.TryAgain, match="stopped answering"):
                    await anext(stream)
            await hasty.close()
        finally:
            os.kill(server.pid, signal.SIGCONT)
        assert (await patient).turn == 1
        assert await client.with_options(timeout=float("inf"), retry_for=0).list_bots()
        await client.close()
        with pytest.raises(sdk.KosyakError, match="closed"):
            await hasty.list_bots()
    for wrong in ({"timeout": 0}, {"retry_for": -1}, {"timeout": "2"}, {"timeout": float("nan")}):
        with pytest.raises((TypeError, ValueError), match="timeout"):
            client.with_options(**wrong)


async def test_an_outage_is_two_lines_in_the_log_however_stale_a_stream_is(new_store, caplog):
    with running_server("--store", new_store("sqlite")) as server:
        async with sdk.AsyncClient(server.address) as client:
            table = await client.create_game(["a", "b"], turn_timeout=600)
            prompt, *slow = streams = [table.updates() for _ in range(4)]
            await asyncio.gather(*map(anext, streams))
            await table.start_clock()
            await anext(prompt)

            server.kill()
            resumed = asyncio.ensure_future(anext(prompt))
            while not caplog.records:
                await asyncio.sleep(0.01)
            for stream in slow:
                await anext(stream)  # This update came before the outage.
            assert len(caplog.records) == 1
            await asyncio.to_thread(server.restart)
            await resumed
            for stream in slow:
                await anext(stream)  # Only now does it learn of the outage.
            for stream in streams:
                await stream.aclose()
    assert caplog.record_tuples == [
        ("kosyak_client", logging.WARNING, f"lost the server at {server.address}; trying again"),
        ("kosyak_client", logging.WARNING, f"the server at {server.address} answers again"),
    ]


def test_a_browsers_link_plays_a_game():
    with running_server("--http", "127.0.0.1:0") as server, sdk.Client(server.address) as client:
        seat = client.create_game(["Аня", sdk.Bot("greedy")], **DEAL).seat(0)
        link = f"http://{server.http_address}/#seat/{seat.game_id}/{seat.token}"
        with sdk.Seat.connect(link) as by_link:
            assert by_link.play("7S", turn=1).history[1] == sdk.CardPlayed(0, "7S")
            assert by_link.run(lambda view: view.legal_moves[0]) == seat.wait()


@pytest.mark.parametrize(
    ("name", "trusted", "saying"),
    [
        ("IP:127.0.0.1", "ca", None),
        ("IP:127.0.0.1", None, "give its file"),
        ("IP:127.0.0.1", "other", "did not sign"),
        ("DNS:example.test", "ca", "a name or an address"),
    ],
)
def test_both_kinds_of_link_take_an_authority_from_plain_openssl(tmp_path, name, trusted, saying):
    def certificate(file, *flags):
        command = "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={file}"
        files = "-keyout", f"{file}.key", "-out", file
        subprocess.run([*command, *files, *flags], check=True, capture_output=True, cwd=tmp_path)

    certificate("ca")
    certificate("other")
    certificate("own", "-CA", "ca", "-CAkey", "ca.key", "-addext", f"subjectAltName={name}")
    flags = "--tls-cert", f"{tmp_path}/own", "--tls-key", f"{tmp_path}/own.key"
    with running_server(*flags, "--http", "127.0.0.1:0") as server:
        token = "kt_" + "x" * 32
        for link in (
            f"kosyak+tls://{server.address}/seat/game#{token}",
            f"https://{server.http_address}/#seat/game/{token}",
        ):
            with (
                # A wrong certificate is refused at once, however patient the client is.
                sdk.Seat.connect(link, tls=trusted and tmp_path / trusted, timeout=3600) as seat,
                pytest.raises(sdk.TryAgain if saying else sdk.GameNotFound, match=saying),
            ):
                seat.view()
