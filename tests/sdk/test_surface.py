"""The public Python API, as `help()`, an editor and the reference show it."""

import inspect
import pydoc
import re
import sys
from pathlib import Path

import griffe
import jedi
import pytest

import kosyak_client as sdk
from scripts.public_api import PUBLIC_MODULES, modules_in

ROOT = Path(__file__).parents[2]
TWINS = ["Client", "Role", "Seat", "Spectator", "Host", "Invitation", "Table"]
EXPORTS = """
    AbortCause AnyStrategy AsyncClient AsyncHost AsyncInvitation AsyncRole AsyncSeat AsyncSpectator
    AsyncTable BadCursor BadToken Bot Card CardDoesNotFollow CardNotInHand CardPlayed Client
    ClockStarted DealKind EndReason Event GameEnded GameNotFound GameNotOver GameOver GameStarted
    GameState GameSummary GameView Happening Host HostData InternalError InvalidRequest Invitation
    InvitationAccepted JOKER KosyakError LimitReached Link Move Mover MustPlay NotAllowed
    NotYourTurn PASS PileDiscarded PileTaken Player PublicView Rank Result ResultEntry Role
    RoleName Rules Seat SeatResigned SeatShownUp SeatView Spectator StaleTurn Strategy Suit Table
    TableHappening Tls TokenReplaced TryAgain Update View
    NextGamePolicy SeatChanged WaitingGames ClockStopped Departure IssuedToken SeatSummary
    WaitResumed GamesPage
"""


@pytest.fixture(scope="module")
def public():
    """Every exported object, and every public member of an exported class, read from the source."""
    modules, found = modules_in(ROOT), {}
    for module in PUBLIC_MODULES:
        for name in map(str, modules[module].exports):
            exported = modules[f"{module}.{name}"]
            found[f"{module}.{name}"] = exported
            for member in exported.all_members.values() if exported.is_class else ():
                if not member.name.startswith("_"):
                    found[f"{module}.{name}.{member.name}"] = member
    return found


def test_the_exports_change_only_on_purpose():
    assert sorted(sdk.__all__) == sorted(EXPORTS.split())
    assert {name for name in vars(sdk) if name[0] != "_"} == set(sdk.__all__)


def test_every_public_name_has_a_docstring(public):
    def is_field(item):
        return item.is_attribute and item.parent.is_class and "property" not in item.labels

    assert "kosyak_client.Client.create_game" in public
    assert not [path for path, item in public.items() if not item.docstring and not is_field(item)]


def test_every_type_in_a_public_signature_can_be_imported(public):
    exported = {item.canonical_path for item in public.values()}
    used = set()
    for item in public.values():
        if item.is_function:
            annotations = [item.returns, *(parameter.annotation for parameter in item.parameters)]
        else:
            annotations = [item.annotation] if item.is_attribute else []
        for annotation in annotations:
            parts = annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else ()
            names = {part.canonical_path for part in parts if isinstance(part, griffe.ExprName)}
            used |= {name for name in names if re.match(r"kosyak\w*\.(?!v1)", name)}
    modules = public["kosyak_client.Client"].modules_collection
    used = {modules[name].canonical_path for name in used}
    assert public["kosyak_client.AbortCause"].canonical_path in used
    # A type variable, a note on an annotation, and short names for other libraries' types.
    exempt = {"ViewT", "Option", "_Env", "_Numbers", "Observation"}
    assert {name.rpartition(".")[2] for name in used - exported} <= exempt


@pytest.mark.parametrize("name", TWINS)
def test_help_shows_a_blocking_client(name):
    text = pydoc.render_doc(getattr(sdk, name), renderer=pydoc.plaintext)
    assert not re.findall(r".*(?:Async|async |Awaitable|Coroutine|\*args).*", text)


def test_help_shows_true_return_types():
    text = pydoc.render_doc(sdk.Client, renderer=pydoc.plaintext)
    assert re.search(r"create_game\([\s|]*self,[^)]*\(\)[^)]*\) -> \S*\bTable", text)
    assert inspect.signature(sdk.Table.seat).return_annotation is sdk.Seat


@pytest.mark.slow
def test_an_editor_sees_signatures_and_what_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))

    def editing(line):
        code = f"from kosyak_client import Client\nclient = Client()\n{line}"
        project = jedi.Project(ROOT, sys_path=[str(ROOT), *sys.path])
        return jedi.Script(code, project=project, environment=jedi.InterpreterEnvironment())

    [signature] = editing("client.create_game(").get_signatures()
    assert [parameter.name for parameter in signature.params][:2] == ["players", "rules"]
    assert signature.to_string().endswith("-> Table") and "Sets a table" in signature.docstring()
    assert "play" in [c.name for c in editing("client.create_game([]).seat(0).").complete()]
    assert "hand" in [c.name for c in editing("client.seat('').view().").complete()]
    assert "result" in [c.name for c in editing("for g in client.list_games(): g.").complete()]
