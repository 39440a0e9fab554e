"""PostgreSQL as hosts hand it out: their URLs, their poolers and their rights."""

import asyncio
import shutil
import socket
import ssl
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
import trustme
from structlog.testing import capture_logs

from kosyak_service._base.settings import StartupError
from kosyak_service._store.database import ForEach, Together, Unavailable
from kosyak_service._store.migrations import progress
from kosyak_service._store.postgres import listener as postgres_listener
from kosyak_service._store.postgres.database import Postgres as Database
from kosyak_service.testing import RunningServer
from tests.data.every_kind import Pinned
from tests.harness.api import eventually
from tests.harness.cluster import running_cluster
from tests.harness.pooler import pooler
from tests.harness.postgres import Postgres
from tests.harness.proxy import RESULTS_LOCK, Proxy
from tests.harness.stores import connect, query

LISTENERS = """FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'kosyak-listener'"""


@asynccontextmanager
async def opened(*urls, hear=print):
    database = Database(*urls)
    try:
        database.is_alone = await database.open(hear)
        yield database
    finally:
        await database.close()


async def opens(*urls):
    async with opened(*urls):
        pass


def running(step):
    return (yield step)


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
    assert postgres.sql(url, "SELECT count(*) FROM games.kosyak_games") == "0"


async def test_pgoptions_does_not_hide_a_store_that_was_made_without_it(postgres, monkeypatch):
    await opens(url := postgres.new_database())
    postgres.sql(url, "CREATE SCHEMA games")
    monkeypatch.setenv("PGOPTIONS", "-c search_path=games,public")
    with pytest.raises(StartupError, match="PGOPTIONS would begin an empty store"):
        await opens(url)
    await opens(f"{url}?options=-csearch_path%3Dgames")
    await opens(url)


@pytest.mark.slow
async def test_a_silent_first_host_is_passed_over(postgres):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = f"@127.0.0.1:{silent.getsockname()[1]},"
        # Longer than a call waits.
        url = postgres.new_database().replace("@", hosts) + "?connect_timeout=6"
        async with opened(url) as database:

            async def is_answered():
                with suppress(Unavailable):
                    return await database.read(("SELECT 1", ()), urgent=True)

            await eventually(is_answered)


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
        ("postgresql:///games?host=/cloudsql/proj:region:db", "socket .*/cloudsql/proj:region:db/"),
        ("postgresql://localhost:12/hunter2@127.0.0.1/cards", "%40"),
        ("postgresql://localhost:a@hunter2@127.0.0.1/cards", "%40"),
        ("postgresql://localhost:hunter2%@127.0.0.1/cards", "percent-encoded"),
        ("postgresql://localhost:hunter2@[::1/cards", "IPv6"),
        ("postgresql://127.0.0.1:hunter2", "a port is a number"),
        ("host=127.0.0.1 password=hunter2", "not a valid postgresql://"),
    ],
)
async def test_a_refusal_names_its_cause_and_no_password(url, saying, postgres):
    good = postgres._url("postgres").replace("kosyak@", "kosyak:hunter2@")
    with pytest.raises(StartupError, match=saying) as caught:
        await opens(url.format(good))
    assert "hunter2" not in caught.value.message and "\n" not in caught.value.message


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
        with pytest.raises(StartupError, match="does not match host name"):
            await opens(f"{url}?sslmode=verify-full&sslrootcert={good}")
        async with opened(f"{by_name}?sslmode=verify-full&sslrootcert={good}") as database:
            large = ("SELECT $1::bytea", [blob := bytes(range(256)) * 40_000])
            assert await database.read(large, urgent=True) == [(blob,)]
        monkeypatch.setenv("SSL_CERT_FILE", "")
        monkeypatch.delenv("SSL_CERT_FILE")
        system = ssl.get_default_verify_paths()._replace(cafile=str(good))
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)
        await opens(f"{by_name}?sslrootcert=system")


async def test_a_transaction_takes_one_round_trip_for_each_step(postgres):
    def script():
        added = yield Together([ForEach(add, [(1,), (2,)]), (f"{add} RETURNING run", (3,))])
        return added, (yield Together([("DELETE FROM kosyak_runs WHERE run = 2", ())], True))

    add = "INSERT INTO kosyak_runs VALUES ($1, 0)"
    async with Proxy(postgres.port) as proxy:
        url = postgres.new_database()
        async with opened(at(proxy.ports[0], url), url) as database:
            await database.read(("SELECT 1", ()), urgent=True)
            proxy.is_recording = True
            assert await database.commit(script()) == ([2, [(3,)]], [1])
            runs = "SELECT run FROM kosyak_runs ORDER BY run", ()
            assert await database.read(runs, urgent=True) == [(1,), (3,)]
            assert len(proxy.requests) == 3

            await query(url, "UPDATE kosyak_schema SET version = version + 1")
            with pytest.raises(Unavailable, match="stop this replica"):
                await database.commit(running(Together([(add, (4,))], is_last=True)))
            assert await query(url, runs[0]) == [(1,), (3,)]


async def test_a_connection_that_was_closed_while_idle_fails_no_call(postgres):
    url = postgres.new_database()
    async with opened(url) as database:
        await database.read(("SELECT 1", ()), urgent=True)
        ours = LISTENERS.replace("kosyak-listener", "kosyak")
        await query(url, f"SELECT pg_terminate_backend(pid, 60000) {ours}")
        await query(url, "SELECT 1")
        assert await database.read(("SELECT 1", ()), urgent=True) == [(1,)]


async def test_stores_in_two_schemas_know_nothing_of_each_other(postgres):
    url, heard = postgres.new_database(), asyncio.Queue()
    postgres.sql(url, "CREATE SCHEMA games")
    async with (
        opened(url, hear=heard.put_nowait),
        opened(f"{url}?options=-csearch_path%3Dgames") as stranger,
        opened(url) as replica,
    ):
        assert stranger.is_alone and not replica.is_alone
        stranger.announce(["theirs"])
        await stranger.close()
        replica.announce(["ours"])
        assert await heard.get() == ["ours"]


async def test_a_pooler_needs_store_direct_and_its_other_users_get_nothing_of_ours(
    postgres, monkeypatch
):
    url, heard = postgres.new_database(), asyncio.Queue()
    with pooler(postgres.port) as port:
        pooled = at(port, url)
        with monkeypatch.context() as patch:
            patch.setattr(postgres_listener, "SECONDS_TO_HEAR", 0.2)
            for urls, saying in [
                ([pooled], "PgBouncer: also give --store-direct"),
                ([pooled, pooled], "not through a pooler"),
                ([pooled, postgres.new_database()], "the same database"),
            ]:
                with pytest.raises(StartupError, match=saying):
                    await opens(*urls)
        async with opened(pooled, url, hear=heard.put_nowait), opened(pooled, url) as database:
            for run in range(5):
                await database.commit(running(("INSERT INTO kosyak_runs VALUES ($1, 0)", [run])))
                await database.read(("SELECT run FROM kosyak_runs", ()), urgent=False)
            database.announce(["news"])
            assert await heard.get() == ["news"]
        left = """SELECT name FROM pg_settings
            WHERE source = 'session' AND name != 'application_name'
            UNION SELECT name FROM pg_prepared_statements"""
        # The pooler takes its sessions in turn.
        assert [await query(pooled, left) for _ in range(4)] == [[]] * 4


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
    locking = Together([(RESULTS_LOCK.decode(), ())], is_last=True)
    async with (
        Proxy(postgres.port) as proxy,
        opened(login),
        opened(at(proxy.ports[0], login)) as frozen,
    ):
        with capture_logs() as logs:
            freezing = asyncio.create_task(proxy.freeze_after(RESULTS_LOCK))
            await asyncio.sleep(0)
            with pytest.raises(Unavailable):
                await frozen.commit(running(locking))
            await freezing
            await until_logged(logs, "cut off a replica that froze in a transaction")
        proxy.thaw()


async def test_the_lock_checks_would_wait_for_any_table_of_the_store(postgres):
    await opens(url := postgres.new_database())
    async with await connect(url) as connection, connection.transaction():
        for statement in Database.lock_checks:
            await connection.execute(*statement)
        tables = await connection.execute(
            """SELECT relname, relid IN (SELECT relation FROM pg_locks
                WHERE pid = pg_backend_pid() AND mode = 'RowExclusiveLock')
            FROM pg_stat_user_tables"""
        )
        is_locked = dict(await tables.fetchall())
    assert set(is_locked.values()) == {True}, is_locked


async def test_the_listener_says_what_it_cannot_do_and_goes_on(postgres):
    (url, login), heard = login_with_a_role(postgres), asyncio.Queue()
    postgres.sql(url, "REVOKE EXECUTE ON FUNCTION pg_terminate_backend FROM PUBLIC")
    with capture_logs() as logs:
        async with opened(login, hear=heard.put_nowait), opened(login) as other:
            line, *_ = await until_logged(logs, "cannot cut off a replica that freezes")
            assert "pg_terminate_backend" in line["cause"]
            other.announce(["news"])
            assert await heard.get() == ["news"]
            assert "listening to the database again" not in [line["event"] for line in logs]

            await query(url, f"SELECT pg_terminate_backend(pid) {LISTENERS}")
            await until_logged(logs, "cannot hear the other replicas")
            assert await heard.get() is None


async def test_a_migration_that_takes_long_logs_its_progress(postgres, monkeypatch):
    url = await Pinned(1).copy_to(postgres.new_database())
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)

    async def has_got_somewhere():
        return any(line["event"] == "preparing the store" and line["steps"] for line in logs)

    with capture_logs() as logs:
        async with await connect(url) as listing:
            await listing.execute("BEGIN; SELECT FROM kosyak_games")
            opening = asyncio.create_task(opens(url))
            await eventually(has_got_somewhere)
        await opening


async def test_a_server_plays_through_a_pooler(postgres):
    async with running_cluster(postgres, replicas=1, is_pooled=True) as cluster:
        game = await cluster.replicas[0].patient.create("7S", "8S")
        assert (await game.play("7S")).result.winners == [0]
    with pytest.raises(RuntimeError, match="--store-direct needs a postgresql://"):
        RunningServer("--store-direct", cluster.url)
