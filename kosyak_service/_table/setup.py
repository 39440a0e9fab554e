"""What is settled before a game's first event: who plays, by which rules, with which cards."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256

from kosyak.engine import Deal, Game, commitment
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._encoding import stored_pb2
from kosyak_service._encoding.views import ViewEncoder
from kosyak_service._table.ids import game_id_of, split_game_id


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


@dataclass(frozen=True, slots=True, repr=False)
class Setup:
    """The stored form, and what each move needs of it, ready to hand."""

    game_id: str
    encoded: bytes
    table_id: str
    number: int
    bots: tuple[str, ...]
    turn_timeout: int
    bot_pace: int
    earlier_wins: tuple[int, ...]
    views: ViewEncoder

    @classmethod
    def of(cls, game_id: str, encoded: bytes) -> "Setup":
        stored = stored_pb2.Setup.FromString(encoded)
        seats = [pb.Seat(player=player) for player in stored.players]
        return cls(
            game_id,
            encoded,
            *split_game_id(game_id),
            bots=tuple(player.bot for player in stored.players),
            turn_timeout=stored.turn_timeout,
            bot_pace=stored.bot_pace,
            earlier_wins=tuple(stored.earlier_wins),
            views=ViewEncoder(_shown_to_all(game_id, stored), seats),
        )

    def stored(self) -> stored_pb2.Setup:
        """A copy of its own for the caller."""
        return stored_pb2.Setup.FromString(self.encoded)

    def start(self) -> Game:
        stored = self.stored()
        return Game.start(Deal(stored.hands, stored.dealer), codec.rules_from_wire(stored.rules))

    def tags(self) -> set[bytes]:
        host_data = self.stored().host_data
        return set(tags_of(host_data.labels, host_data.player_ids))

    def following(self, wins: Iterable[int]) -> "Setup":
        stored = self.stored()
        stored.earlier_wins[:] = wins
        shuffle_in_secret(stored, (stored.dealer + 1) % len(self.bots))
        return Setup.of(game_id_of(self.table_id, self.number + 1), stored.SerializeToString())

    def with_seat_taken(self, seat: int, name: str) -> "Setup":
        stored = self.stored()
        player = stored.players[seat]
        player.open, player.name = False, name or player.name
        return Setup.of(self.game_id, stored.SerializeToString())


def _shown_to_all(game_id: str, stored: stored_pb2.Setup) -> pb.Game:
    game = pb.Game(
        game_id=game_id, rules=stored.rules, dealer=stored.dealer, deal_kind=stored.deal_kind
    )
    game.table_id, game.number = split_game_id(game_id)
    if stored.deal_kind == pb.DEAL_KIND_SHUFFLED:
        game.commitment = commitment(stored.seed)
    if stored.turn_timeout:
        game.turn_timeout.FromMicroseconds(stored.turn_timeout)
    if stored.bot_pace:
        game.bot_pace.FromMicroseconds(stored.bot_pace)
    return game
