"""What is settled before a game's first event: who plays, by which rules, with which cards."""

import secrets
from collections.abc import Iterable, Mapping
from hashlib import sha256

from kosyak.engine import Deal, Game, Result, commitment
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store import stored_pb2


def game_id_of(table_id: str, number: int) -> str:
    return f"{table_id}-{number}"


def split_game_id(game_id: str) -> tuple[str, int]:
    table_id, _, number = game_id.rpartition("-")
    return table_id, int(number)


def tags_of(labels: Mapping[str, str], player_ids: Iterable[str]) -> list[bytes]:
    """What a listing finds games by. Players come first, as they narrow it most."""
    texts = [f"player\0{player_id}" for player_id in player_ids if player_id]
    texts += [f"label\0{key}\0{value}" for key, value in sorted(labels.items())]
    return [sha256(text.encode()).digest()[:16] for text in texts]


def set_deal(stored: stored_pb2.Setup, deal: Deal) -> None:
    stored.dealer = deal.dealer
    stored.hands[:] = [" ".join(hand) for hand in deal.hands]


def shuffle_in_secret(stored: stored_pb2.Setup, dealer: int | None) -> None:
    stored.deal_kind, stored.seed = pb.DEAL_KIND_SHUFFLED, secrets.token_hex(32)
    set_deal(stored, Deal.shuffled(len(stored.players), stored.seed, dealer))


class Setup:
    """Immutable. It keeps the stored form, and ready to hand what each move needs of it."""

    __slots__ = (
        "bot_pace",
        "bots",
        "earlier_wins",
        "encoded",
        "game_id",
        "game_part",
        "number",
        "seat_parts",
        "table_id",
        "turn_timeout",
    )

    def __init__(self, game_id: str, encoded: bytes) -> None:
        self.game_id, self.encoded = game_id, encoded
        self.table_id, self.number = split_game_id(game_id)
        stored = self.stored()
        self.bots = tuple(player.bot for player in stored.players)
        self.turn_timeout, self.bot_pace = stored.turn_timeout, stored.bot_pace
        self.earlier_wins = tuple(stored.earlier_wins)
        self.seat_parts = [pb.Seat(player=player).SerializeToString() for player in stored.players]
        game = pb.Game(
            game_id=game_id,
            table_id=self.table_id,
            number=self.number,
            rules=stored.rules,
            dealer=stored.dealer,
            deal_kind=stored.deal_kind,
        )
        if stored.deal_kind == pb.DEAL_KIND_SHUFFLED:
            game.commitment = commitment(stored.seed)
        if self.turn_timeout:
            game.turn_timeout.FromMicroseconds(self.turn_timeout)
        if self.bot_pace:
            game.bot_pace.FromMicroseconds(self.bot_pace)
        self.game_part = game.SerializeToString()

    def stored(self) -> stored_pb2.Setup:
        """A copy of its own for the caller."""
        return stored_pb2.Setup.FromString(self.encoded)

    def start(self) -> Game:
        stored = self.stored()
        return Game.start(Deal(stored.hands, stored.dealer), codec.rules_from_wire(stored.rules))

    def tags(self) -> set[bytes]:
        host_data = self.stored().host_data
        return set(tags_of(host_data.labels, host_data.player_ids))

    def wins(self, result: Result | None) -> tuple[int, ...]:
        if result is None:
            return self.earlier_wins
        return tuple(n + (seat in result.winners) for seat, n in enumerate(self.earlier_wins))

    def following(self, result: Result) -> "Setup":
        stored = self.stored()
        stored.earlier_wins[:] = self.wins(result)
        shuffle_in_secret(stored, (stored.dealer + 1) % len(self.bots))
        return Setup(game_id_of(self.table_id, self.number + 1), stored.SerializeToString())

    def with_seat_taken(self, seat: int, name: str) -> "Setup":
        stored = self.stored()
        player = stored.players[seat]
        player.open, player.name = False, name or player.name
        return Setup(self.game_id, stored.SerializeToString())
