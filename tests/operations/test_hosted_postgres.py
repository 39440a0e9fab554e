"""PostgreSQL as hosts hand it out: their URLs, their poolers and their rights."""

import asyncio
import re
import shutil
import socket
import ssl
from contextlib import aclosing
from pathlib import Path

import pytest
import trustme
from structlog.testing import capture_logs

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import RunningServer
from tests.data.every_kind import Pinned
from tests.harness.api import API_KEY, eventually, refused
from tests.harness.cluster import running_cluster
from tests.harness.faults import WAITING, locked, tables_in
from tests.harness.load import Persistent
from tests.harness.pooler import pooler
from tests.harness.postgres import Postgres
from tests.harness.probes import is_serving
from tests.harness.proxy import Proxy
from tests.harness.servers import refusal_to_start, server_in_this_process
from tests.harness.stores import query

SESSIONS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name"


def opened(url, *flags):
    return server_in_this_process(url, "grpc", None, *flags)


async def opens(url):
    async with opened(url) as api:
        await api.create()


async def check_that_streams_follow(here, there):
    game = await here.create("7S", "8S")
    async with aclosing(game.via(there).stream()) as stream:
        await anext(stream)
        await game.play("7S")
        assert [message async for message in stream][-1].game.result.winners == [0]


def at(port, url):
    return url.replace(url.split(":")[2].split("/")[0], str(port), 1)


async def until_logged(logs, event):
    async def lines():
        return [line for line in logs if line["event"] == event]

    return await eventually(lines)


async def test_the_url_is_read_as_psql_reads_it(postgres, monkeypatch):
    url = postgres.new_database()
    postgres.sql(url, "CREATE SCHEMA games")
    monkeypatch.setenv("PGOPTIONS", "-c search_path=games")
    await opens(
        f"postgres://kosyak:a#b?c[d@/?host=127.0.0.1&port={postgres.port}"
        f"&dbname={url.rpartition('/')[2]}&connect_timeout=10&keepalives=1&channel_binding=prefer"
        "&application_name=cards&target_session_attrs=read-write&client_encoding=LATIN1"
    )
    assert postgres.sql(url, "SELECT DISTINCT schemaname FROM pg_stat_user_tables") == "games"


async def test_pgoptions_does_not_hide_a_store_that_was_made_without_it(postgres, monkeypatch):
    await opens(url := postgres.new_database())
    postgres.sql(url, "CREATE SCHEMA games")
    monkeypatch.setenv("PGOPTIONS", "-c search_path=games,public")
    assert "PGOPTIONS would begin an empty store" in await refusal_to_start("--store", url)
    await opens(f"{url}?options=-csearch_path%3Dgames")
    await opens(url)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "?connect_timeout=6"])
async def test_a_silent_first_host_is_passed_over(postgres, options):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = f"@127.0.0.1:{silent.getsockname()[1]},"
        url = postgres.new_database().replace("@", hosts) + options
        async with opened(url) as api:
            await Persistent(api).create()


@pytest.mark.parametrize(
    ("url", "saying"),
    [
        ("{}?channel_binding=require", "channel binding"),
        ("{}?sslmode=verify_everything", "sslmode"),
        ("{}?connect_timeout=soon", "connect_timeout"),
        ("{}?pgbouncer=true", "pgbouncer"),
        ("{}?port=99999", "99999"),
        ("{}?password=hunter2=2", "extra key/value separator"),
        ("{}-gone", "does not exist"),
        ("postgresql:///games?host={folder}/proj:region:db", "socket .*/proj:region:db/"),
        ("postgresql://localhost:12/hunter2@127.0.0.1/cards", "%40"),
        ("postgresql://localhost:a@hunter2@127.0.0.1/cards", "%40"),
        ("postgresql://localhost:hunter2%@127.0.0.1/cards", "percent-encoded"),
        ("postgresql://localhost:hunter2@[::1/cards", "IPv6"),
        ("postgresql://127.0.0.1:hunter2", "a port is a number"),
        ("host=127.0.0.1 password=hunter2", "not a valid postgresql://"),
    ],
)
async def test_a_refusal_names_its_cause_and_no_password(url, saying, postgres, tmp_path):
    good = f"postgresql://kosyak:hunter2@127.0.0.1:{postgres.port}/postgres"
    # What has no scheme is taken for a URL only by --store-direct.
    flags = ["--store", good, "--store-direct"] if url.startswith("host=") else ["--store"]
    line = await refusal_to_start(*flags, url.format(good, folder=tmp_path))
    assert re.search(saying, line) and "hunter2" not in line and "\n" not in line


@pytest.mark.slow
async def test_tls_trusts_the_roots_that_are_named(postgres, tmp_path, monkeypatch):
    authority, good = trustme.CA(), tmp_path / "good.pem"
    authority.cert_pem.write_to_path(good)
    with Postgres() as secure:
        url = secure.new_database()
        pair = Path(secure.sql(url, "SHOW data_directory"), "server.key")
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pair)
        pair.chmod(0o600)
        shutil.chown(pair, pair.parent.owner())
        for setting in ("ssl_cert_file = 'server.key'", "ssl = on"):
            secure.sql(url, f"ALTER SYSTEM SET {setting}")
        secure.stop()
        secure.start()
        by_name = url.replace("127.0.0.1", "localhost")
        checks = f"?sslmode=verify-full&sslrootcert={good}"
        assert "does not match host name" in await refusal_to_start("--store", url + checks)
        async with opened(by_name + checks) as api:
            # Requests and replies that take many TLS records.
            large = pb.HostData(labels={f"{n}": "🂡" * 256 for n in range(16)})
            await asyncio.gather(*(api.create(host_data=large) for _ in range(40)))
            listed = (await api.call(pb.ListGamesRequest(), API_KEY)).games
            assert [game.host_data for game in listed] == [large] * 40
        monkeypatch.setenv("SSL_CERT_FILE", "")
        monkeypatch.delenv("SSL_CERT_FILE")
        system = ssl.get_default_verify_paths()._replace(cafile=str(good))
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)
        await opens(f"{by_name}?sslrootcert=system")


async def test_a_connection_that_was_closed_while_idle_fails_no_call(postgres):
    async with opened(url := postgres.new_database()) as api:
        game = await api.create("7S", "8S")
        await game.view()
        idle = f"{SESSIONS} = 'kosyak' AND state = 'idle'"
        assert await query(url, f"SELECT pg_terminate_backend(pid, 60000) {idle}")
        assert (await game.play("7S")).result.winners == [0]


async def test_stores_in_two_schemas_know_nothing_of_each_other(postgres):
    url = postgres.new_database()
    postgres.sql(url, "CREATE SCHEMA games")
    async with opened(url) as ours, opened(f"{url}?options=-csearch_path%3Dgames") as theirs:
        game = await ours.create()
        with refused("GAME_NOT_FOUND"):
            await game.via(theirs).view()
        assert not (await theirs.call(pb.ListGamesRequest(), API_KEY)).games


@pytest.mark.slow
@pytest.mark.parametrize(
    ("direct", "saying"),
    [
        (None, "PgBouncer: also give --store-direct"),
        ("pooled", "not through a pooler"),
        ("other", "the same database"),
    ],
)
async def test_a_pooler_needs_store_direct(postgres, direct, saying):
    with pooler(postgres.port) as port:
        urls = {"pooled": at(port, postgres.new_database()), "other": postgres.new_database()}
        flags = ["--store-direct", urls[direct]] if direct else []
        assert saying in await refusal_to_start("--store", urls["pooled"], *flags)
        await check_that_nothing_is_left_in(urls["pooled"])


async def test_a_poolers_other_users_get_nothing_of_ours(postgres):
    flags = "--store-direct", (url := postgres.new_database())
    with pooler(postgres.port) as port:
        pooled = at(port, url)
        async with opened(pooled, *flags) as here, opened(pooled, *flags) as there:
            for _ in range(5):
                await check_that_streams_follow(here, there)
        await check_that_nothing_is_left_in(pooled)


async def check_that_nothing_is_left_in(pooled):
    left = """SELECT name FROM pg_settings WHERE source = 'session' AND name != 'application_name'
        UNION SELECT name FROM pg_prepared_statements"""
    # The pooler takes its sessions in turn.
    assert [await query(pooled, left) for _ in range(8)] == [[]] * 8


async def test_a_pooler_in_session_mode_needs_no_flag(postgres):
    with pooler(postgres.port, "session") as port:
        await opens(at(port, postgres.new_database()))


def login_with_a_role(postgres):
    """As hosts set it up: the tables belong to a role, which the login takes on."""
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    postgres.sql(
        url,
        f"""CREATE ROLE {name}_owner; CREATE ROLE {name} LOGIN IN ROLE {name}_owner;
            ALTER ROLE {name} SET role = {name}_owner;
            GRANT ALL ON SCHEMA public TO {name}_owner""",
    )
    return url, url.replace("kosyak@", f"{name}@")


@pytest.mark.slow
async def test_a_frozen_replica_is_cut_off_when_the_login_takes_on_a_role(postgres):
    _, login = login_with_a_role(postgres)
    async with (
        Proxy(postgres.port) as proxy,
        opened(login),
        opened(at(proxy.ports[0], login)) as frozen,
    ):
        with capture_logs() as logs:
            freezing = asyncio.create_task(proxy.freeze_after(b"Zinaida"))
            with refused("TRY_AGAIN"):
                await frozen.create(players=[{"name": "Zinaida"}, {}])
            await freezing
            await until_logged(logs, "cut off a replica that froze in a transaction")
        proxy.thaw()


@pytest.mark.slow
async def test_a_lock_on_any_table_of_the_store_fails_the_health_check(postgres):
    async def fails_when_it_gives_up():
        await query(url, f"SELECT pg_cancel_backend(pid) {WAITING}")
        return not await is_serving(api)

    async with opened(url := postgres.new_database()) as api:
        for table in await tables_in(url):
            async with locked(url, table):
                await eventually(fails_when_it_gives_up)
            await eventually(lambda: is_serving(api))


async def test_the_listener_says_what_it_cannot_do_and_goes_on(postgres):
    url, login = login_with_a_role(postgres)
    postgres.sql(url, "REVOKE EXECUTE ON FUNCTION pg_terminate_backend FROM PUBLIC")
    with capture_logs() as logs:
        async with opened(login) as here, opened(login) as there:
            line, *_ = await until_logged(logs, "cannot cut off a replica that freezes")
            assert "pg_terminate_backend" in line["cause"]
            await check_that_streams_follow(here, there)
            assert "cannot hear the other replicas" not in [line["event"] for line in logs]

            await query(url, f"SELECT pg_terminate_backend(pid) {SESSIONS} = 'kosyak-listener'")
            await until_logged(logs, "cannot hear the other replicas")
            await until_logged(logs, "listening to the database again")


@pytest.mark.slow
async def test_a_migration_that_takes_long_logs_its_progress(postgres):
    url = await Pinned(1).copy_to(postgres.new_database())
    with capture_logs() as logs:
        async with locked(url, "kosyak_games", "ACCESS SHARE"):
            opening = asyncio.create_task(opens(url))
            line, *_ = await until_logged(logs, "preparing the store")
        await opening
    assert line["steps"]


async def test_a_server_plays_through_a_pooler(postgres):
    async with running_cluster(postgres, replicas=1, is_pooled=True) as cluster:
        game = await cluster.replicas[0].patient.create("7S", "8S")
        assert (await game.play("7S")).result.winners == [0]
    with pytest.raises(RuntimeError, match="--store-direct needs a postgresql://"):
        RunningServer("--store-direct", cluster.url)
