"""A finished game, with all that is needed to play it through again."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from datetime import datetime

from kosyak.engine import (
    PASS,
    CardPlayed,
    Deal,
    Game,
    PileTaken,
    Result,
    Rules,
    SeatResigned,
    commitment,
)
from kosyak.records import _checks, _format, _json
from kosyak.records._parts import DealKind, Mover, RecordedMove, RecordedPlayer, RecordError


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One finished game. Reading a record checks only its form, and `verify` checks the game."""

    game_id: str | None
    """The server's id for the game. None if it was played with no server."""
    rules: Rules
    """The options that were in force."""
    players: tuple[RecordedPlayer, ...]
    """Who played, in seat order."""
    deal_kind: DealKind
    """Where the hands came from."""
    deal: Deal = field(repr=False)
    """The hands as they were dealt, and the dealer."""
    seed: str | None
    """The seed of the shuffle. None for an arranged deal."""
    commitment: str | None
    """The hash of the seed that the server showed before play. None unless it shuffled."""
    moves: tuple[RecordedMove, ...] = field(repr=False)
    """Every move and resignation, in order."""
    result: Result
    """How the game ended."""
    bot_seed: str | None = None
    """What an arena seeded the bots' random generators from. None for any other game."""
    deal_time: datetime | None = None
    """When the server dealt. None if the record does not say."""

    def __post_init__(self) -> None:
        if len(self.players) != len(self.deal.hands):
            raise RecordError(
                f"players has {len(self.players)} entries, "
                f"but deal.hands has {len(self.deal.hands)}"
            )

    @classmethod
    def of(
        cls,
        game: Game,
        *,
        game_id: str | None = None,
        players: Iterable[RecordedPlayer] | None = None,
        deal_kind: DealKind | None = None,
        seed: str | None = None,
        movers: Iterable[Mover] | None = None,
    ) -> "Record":
        """Records a finished game. To keep one that is still going, pass `game.abort()`.

        With no `deal_kind`, the deal is seeded if there is a `seed`, and otherwise arranged.
        `movers` has one entry for each turn. With none, a bot moved for bots' seats and resigned
        seats, and a client for the others.
        """
        if game.result is None:
            raise RecordError("the game is not over: finish or abort it first")
        seated = (RecordedPlayer(),) * len(game.hands) if players is None else tuple(players)
        record = cls(
            game_id=game_id or None,
            rules=game.rules,
            players=seated,
            deal_kind=deal_kind or ("seeded" if seed else "arranged"),
            deal=game.deal,
            seed=seed or None,
            commitment=commitment(seed) if seed and deal_kind == "shuffled" else None,
            moves=tuple(_moves_of(game, seated, None if movers is None else tuple(movers))),
            result=game.result,
        )
        _checks.check_deal(record.deal, record.deal_kind, record.seed, record.commitment)
        return record

    @classmethod
    def from_json(cls, data: str | bytes) -> "Record":
        """Reads text, or a file's bytes in UTF-8 or UTF-16. Raises `RecordError`."""
        return _format.read(_json.load(data), cls)

    def to_json(self) -> str:
        """The text of a record file, to be saved as UTF-8."""
        parts = {part.name: getattr(self, part.name) for part in fields(Record)}
        return _json.dump(_format.write(**parts)) + "\n"

    def replay(self) -> Iterator[Game]:
        """The game as dealt, then after each of `moves`, and last after its abort, if any.

        If the moves finish a game that is recorded as aborted, the last of them gives that result.
        Raises `RecordError` on reaching a move or a result that breaks the rules.
        """
        return _checks.replay(self.deal, self.rules, self.moves, self.result)

    def verify(self) -> Game:
        """Checks the commitment, the deal, each move and the result, and returns the ended game.

        Raises `RecordError` for the first of them that is wrong.
        """
        _checks.check_deal(self.deal, self.deal_kind, self.seed, self.commitment)
        return deque(self.replay(), maxlen=1).pop()


def _moves_of(
    game: Game, players: tuple[RecordedPlayer, ...], movers: tuple[Mover, ...] | None
) -> Iterator[RecordedMove]:
    if movers is not None and len(movers) != game.turn - 1:
        raise RecordError(f"movers has {len(movers)} entries for {game.turn - 1} turns")
    turn, bots = 1, {seat for seat, player in enumerate(players) if player.bot}
    for happening in game.history:
        if isinstance(happening, SeatResigned):
            bots.add(happening.seat)
            yield RecordedMove(turn, happening.seat, None, None)
        elif isinstance(happening, CardPlayed | PileTaken):
            move = happening.move if isinstance(happening, CardPlayed) else PASS
            usual: Mover = "bot" if happening.seat in bots else "client"
            yield RecordedMove(turn, happening.seat, move, movers[turn - 1] if movers else usual)
            turn += 1
