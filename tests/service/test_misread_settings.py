"""Settings as people really give them, and other systems' habits."""

import os
import resource
import shutil
from pathlib import Path

import pytest
import trustme

from kosyak_service import _server
from kosyak_service._misreadings import check_store, warnings_about
from kosyak_service._settings import StartupError
from kosyak_service._store.postgres import Postgres as Database
from kosyak_service._store.postgres_url import target_of
from kosyak_service.testing import running_server
from tests.harness.postgres import Postgres
from tests.service.test_startup import one_line_of_failure, settings


@pytest.mark.parametrize(
    "store",
    [
        "host=db dbname=cards password=made-up",
        "Server=db;Database=cards;Password=made-up",
        "root:made-up@db:5432",
        "sqlite:games.db",
        "file:games.db?mode=rwc",
        "postgres:cards",
        "db:5432",
        "192.0.2.1:5432",
        '"games.db"',
        "${DATABASE_URL}",
    ],
)
def test_a_store_that_is_no_files_name_is_refused_unless_the_file_exists(
    store, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StartupError, match="not a SQLite file's path") as caught:
        check_store(store)
    assert check_store(f"./{store}") is None
    Path(store).touch()
    assert "is used" in (warning := check_store(store))
    assert "made-up" not in warning + caught.value.message


def test_real_paths_are_no_cause_for_alarm():
    for store in ("games.db", "data/a@b.db", r"C:\kosyak\games.db", "~/my games.db", ":memory:"):
        assert check_store(store) is None


def test_the_server_creates_no_such_file_but_opens_one(tmp_path, monkeypatch):
    assert "postgresql://" in one_line_of_failure(tmp_path, "--store", "sqlite:games.db")
    assert not list(tmp_path.iterdir())
    monkeypatch.chdir(tmp_path)
    Path("sqlite:games.db").touch()
    with running_server("--store", "sqlite:games.db", "--api-key", "a,b") as server:
        assert "is used" in server.log and "API key number 1 has a comma" in server.log


@pytest.mark.parametrize(
    "key",
    ['"s3cret"', "'s3cret'", "KOSYAK_API_KEY=s3cret", "key=s3cret", "s3cret,other", "${S3CRET}"],
)
def test_an_odd_key_still_works_as_it_stands_and_is_warned_of(key, tmp_path):
    (file := tmp_path / "keys").write_text(f"plain\n{key}\n")
    chosen = settings("--api-key-file", str(file))
    assert chosen.read_api_keys() == ["plain", key]
    [warning] = warnings_about(chosen)
    assert warning.startswith("API key number 2 ") and "s3cret" not in warning.lower()


def test_a_misspelt_variable_is_warned_of_and_nothing_else(monkeypatch):
    for variable in ("KOSYAK_APIKEY", "KOSYAK_SERVICE_HOST", "KOSYAK_PORT", "KOSYAK_TLS_CA"):
        monkeypatch.setenv(variable, "x")
    usual = settings("--api-key", "Zk9+b_K/c2VjcmV0a2V5cw==", "--api-key", "Ak_3c2VjcmV0cw=")
    assert list(warnings_about(usual)) == [
        "the server does not read KOSYAK_APIKEY: did you mean KOSYAK_API_KEY?"
    ]


async def opens(url):
    database = Database(url)
    try:
        return await database.open(print)
    finally:
        await database.close()


async def test_the_options_of_hosted_databases_work(postgres):
    options = (
        "connect_timeout=10&keepalives=1&keepalives_idle=30&tcp_user_timeout=9000&gssencmode=disable"
        "&channel_binding=prefer&application_name=cards&sslcompression=0&sslmode=prefer"
        "&target_session_attrs=read-write&options=-c%20work_mem%3D8MB&client_encoding=UTF8&"
    )
    url = postgres.new_database().replace("kosyak@", "kosyak:a#b?c[d@")
    await opens(f"{url}?{options}")
    assert postgres.sql(url, "SELECT count(*) FROM kosyak_games") == "0"


@pytest.mark.parametrize(
    ("ending", "saying"),
    [
        ("?channel_binding=require", "channel_binding=require"),
        ("?gssencmode=require", "gssencmode=require"),
        ("?require_auth=scram-sha-256", "require_auth"),
        ("?sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
        ("?sslmode=verify_everything", "sslmode"),
        ("?ssl=true", "SSL"),
        ("?connect_timeout=soon", "connect_timeout"),
        ("?pgbouncer=true", "pgbouncer"),
        ("?port=99999", "65535"),
        ("?sslmode", "a name, = and a value"),
        ("-gone", "does not exist"),
    ],
)
async def test_what_cannot_be_honoured_is_refused_by_name(ending, saying, postgres):
    url = postgres._url("postgres").replace("kosyak@", "kosyak:hunter2@")
    with pytest.raises(StartupError, match=saying) as caught:
        await opens(url + ending)
    assert "hunter2" not in caught.value.message


def test_a_security_option_in_the_environment_is_not_dropped_either(monkeypatch):
    monkeypatch.setenv("PGCHANNELBINDING", "require")
    with pytest.raises(StartupError, match="PGCHANNELBINDING=require"):
        Database("postgresql://127.0.0.1/cards")


def test_a_plus_in_a_password_is_no_space():
    assert target_of("postgresql://127.0.0.1/cards?password=a+b").url.endswith("password=a%2Bb")


def test_a_password_that_cuts_the_url_in_two_is_not_tried_as_a_host():
    for password in ("12/hunter2", "hunter2@2"):
        with pytest.raises(StartupError, match="%40") as caught:
            Database(f"postgresql://localhost:{password}@127.0.0.1/cards")
        assert "hunter2" not in caught.value.message


async def test_each_failure_of_tls_names_its_cause(postgres, tmp_path, monkeypatch):
    authority, good, other = trustme.CA(), tmp_path / "good.pem", tmp_path / "other.pem"
    authority.cert_pem.write_to_path(good)
    trustme.CA().cert_pem.write_to_path(other)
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
        for base, file, saying in [
            (by_name, other, "unable to get local issuer"),
            (url, good, "not valid for '127.0.0.1'"),
            (by_name, tmp_path / "missing.pem", "cannot read sslrootcert .*missing.pem"),
            (by_name, __file__, "check sslrootcert"),
            (by_name, "system", "unable to get local issuer"),
        ]:
            with pytest.raises(StartupError, match=saying):
                await opens(f"{base}?sslmode=verify-full&sslrootcert={file}")
        await opens(f"{by_name}?sslmode=verify-full&sslrootcert={good}")
        monkeypatch.setenv("SSL_CERT_FILE", str(good))
        await opens(f"{by_name}?sslrootcert=system")
        with pytest.raises(StartupError, match="not valid for"):
            await opens(f"{url}?sslrootcert=system")


def test_the_file_limit_is_raised_where_an_infinite_one_is_refused(monkeypatch):
    limits = [256, resource.RLIM_INFINITY]

    def as_on_macos(_, wanted):
        if not 0 <= wanted[0] <= 24_576:
            raise ValueError("current limit exceeds maximum limit")
        limits[:] = wanted

    monkeypatch.setattr(resource, "getrlimit", lambda _: tuple(limits))
    monkeypatch.setattr(resource, "setrlimit", as_on_macos)
    _server._raise_file_limit()
    assert limits[0] == 24_576


@pytest.mark.skipif(not Path("/proc").exists(), reason="it looks at a process's descriptors")
def test_no_thread_of_a_test_server_reads_standard_input(server):
    """On Windows that would hang its children's start."""
    assert str(Path(f"/proc/{server.pid}/fd/0").readlink()) == os.devnull
