"""All of a game but its events: who plays, by which rules, and with which cards."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256

from kosyak.engine import Deal, Game, commitment
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding import stored_pb2
from kosyak_service._table.encoding.views import ViewEncoder
from kosyak_service._table.ids import game_id_of, split_game_id


def tag_of(*parts: str) -> bytes:
    """A hash of a label or of a player's id, under which the store indexes games."""
    return sha256("\0".join(parts).encode()).digest()[:16]


def tags_of(labels: Mapping[str, str], player_ids: Iterable[str]) -> list[bytes]:
    tags = [tag_of("player", player_id) for player_id in player_ids if player_id]
    return tags + [tag_of("label", key, value) for key, value in sorted(labels.items())]


def set_deal(stored: stored_pb2.Setup, deal: Deal) -> None:
    stored.dealer = deal.dealer
    stored.hands[:] = [" ".join(hand) for hand in deal.hands]


def shuffle_in_secret(stored: stored_pb2.Setup, dealer: int | None) -> None:
    stored.deal_kind, stored.seed = pb.DEAL_KIND_SHUFFLED, secrets.token_hex(32)
    set_deal(stored, Deal.shuffled(len(stored.players), stored.seed, dealer))


@dataclass(frozen=True, slots=True, repr=False)
class Setup:
    """A game's encoded setup, with the fields that every move needs decoded beside it."""

    game_id: str
    encoded: bytes
    table_id: str
    number: int
    bots: tuple[str, ...]
    player_ids: tuple[str, ...]
    """Empty if no seat has one."""
    player_tags: dict[int, bytes]
    label_tags: tuple[bytes, ...]
    turn_timeout: int
    show_up_timeout: int | None
    time_bank: int
    resign_after_timeouts: int
    bot_pace: int
    earlier_wins: tuple[int, ...]
    asked_by: tuple[int, ...]
    """The seats that asked for this game. Empty if the host dealt it."""
    views: ViewEncoder

    @classmethod
    def of(cls, game_id: str, encoded: bytes) -> "Setup":
        stored = stored_pb2.Setup.FromString(encoded)
        seats = [pb.Seat(player=player) for player in stored.players]
        for seat, successor in stored.successors.items():
            seats[seat].next_player.CopyFrom(successor.player)
        for seat in stored.wants_next:
            seats[seat].wants_next = True
        for seat in stored.declines_next:
            seats[seat].declines_next = True
        return cls(
            game_id,
            encoded,
            *split_game_id(game_id),
            bots=tuple(player.bot for player in stored.players),
            player_ids=(ids := tuple(stored.host_data.player_ids)),
            player_tags={seat: tag_of("player", own) for seat, own in enumerate(ids) if own},
            label_tags=tuple(tags_of(stored.host_data.labels, ())),
            turn_timeout=stored.turn_timeout,
            show_up_timeout=stored.show_up_timeout if stored.HasField("show_up_timeout") else None,
            time_bank=stored.time_bank,
            resign_after_timeouts=_timeouts_to_resign(stored),
            bot_pace=stored.bot_pace,
            earlier_wins=tuple(stored.earlier_wins),
            asked_by=tuple(stored.asked_by),
            views=ViewEncoder(_shown_to_all(game_id, stored), seats),
        )

    def stored(self) -> stored_pb2.Setup:
        """The decoded setup, as a new copy that the caller may change."""
        return stored_pb2.Setup.FromString(self.encoded)

    def start(self) -> Game:
        stored = self.stored()
        return Game.start(Deal(stored.hands, stored.dealer), codec.rules_from_wire(stored.rules))

    def tags(self) -> set[bytes]:
        coming = [each.player_id for each in self.stored().successors.values() if each.player_id]
        successors = (tag_of("successor", player_id) for player_id in coming)
        return {*self.player_tags.values(), *self.label_tags, *successors}

    def is_open(self, seat: int) -> bool:
        return self.stored().players[seat].open

    def was_taken_in_time(self, seat: int) -> bool:
        stored = self.stored()
        return not (stored.players[seat].open or seat in stored.taken_too_late)

    def player_id(self, seat: int) -> str:
        return self.player_ids[seat] if self.player_ids else ""

    def holders(self) -> list[stored_pb2.Successor]:
        """Who has each seat now, if this is the table's latest game."""
        stored = self.stored()
        return [
            stored.successors.get(seat)
            or stored_pb2.Successor(player=player, player_id=self.player_id(seat), keeps_wins=True)
            for seat, player in enumerate(stored.players)
        ]

    def following(self, wins: Iterable[int], asked_by: Iterable[int]) -> "Setup":
        stored = self.settled().stored()
        stored.asked_by[:] = asked_by
        stored.ClearField("taken_too_late")
        stored.earlier_wins[:] = wins
        for seat, holder in enumerate(self.holders()):
            _seat(stored, seat, holder)
        shuffle_in_secret(stored, (stored.dealer + 1) % len(self.bots))
        return Setup.of(game_id_of(self.table_id, self.number + 1), stored.SerializeToString())

    def settled(self) -> "Setup":
        """Without what it held for the next game, as it is stored once that has been dealt."""
        stored = self.stored()
        stored.ClearField("successors")
        stored.ClearField("announcements")
        stored.ClearField("wants_next")
        stored.ClearField("declines_next")
        return self._from(stored)

    def with_holder(self, seat: int, holder: stored_pb2.Successor, *, at_once: bool) -> "Setup":
        stored = self.with_answer(seat, None).stored()
        if at_once:
            stored.successors.pop(seat, None)
            _seat(stored, seat, holder)
        else:
            stored.successors[seat].CopyFrom(holder)
        return self._from(stored)

    def with_taken_too_late(self, seat: int) -> "Setup":
        stored = self.stored()
        stored.taken_too_late.append(seat)
        return self._from(stored)

    def with_asker(self, seat: int) -> "Setup":
        stored = self.stored()
        stored.asked_by[:] = sorted({*stored.asked_by, seat})
        return self._from(stored)

    def offers(self) -> set[int]:
        return set(self.stored().wants_next)

    def with_answer(self, seat: int, wants_next: bool | None) -> "Setup":
        """A no lasts only while an offer stands, so that a later offer asks everyone again."""
        stored = self.stored()
        yes, no = set(stored.wants_next) - {seat}, set(stored.declines_next) - {seat}
        if wants_next is not None:
            (yes if wants_next else no).add(seat)
        stored.wants_next[:], stored.declines_next[:] = sorted(yes), sorted(no) if yes else []
        return self._from(stored)

    def have_all_offered(self) -> bool:
        """Whether there is an offer, and no client's seat that is taken lacks one."""
        return bool(offers := self.offers()) and self._people() <= offers

    def unanswered(self) -> set[int]:
        """The seats that could offer or decline the next game, and have done neither."""
        return self._people() - self.offers() - set(self.stored().declines_next)

    def with_announcement(self, event: pb.Event) -> "Setup":
        stored = self.stored()
        if event not in stored.announcements:
            stored.announcements.append(event)
        return self._from(stored)

    def being_deleted(self) -> "Setup":
        stored = self.stored()
        stored.is_being_deleted = True
        return self._from(stored)

    def without_player(self, player_id: str) -> "Setup":
        stored = self.stored()
        for seat, own_id in enumerate(self.player_ids):
            if own_id == player_id:
                stored.players[seat].name = stored.host_data.player_ids[seat] = ""
        for successor in stored.successors.values():
            if successor.player_id == player_id:
                successor.player.name = successor.player_id = ""
        return self._from(stored)

    def _people(self) -> set[int]:
        players = [holder.player for holder in self.holders()]
        return {seat for seat, player in enumerate(players) if not (player.bot or player.open)}

    def _from(self, stored: stored_pb2.Setup) -> "Setup":
        encoded = stored.SerializeToString()
        return self if encoded == self.encoded else Setup.of(self.game_id, encoded)


def _seat(stored: stored_pb2.Setup, seat: int, holder: stored_pb2.Successor) -> None:
    stored.players[seat].CopyFrom(holder.player)
    player_ids = stored.host_data.player_ids
    if holder.player_id and not player_ids:
        player_ids.extend([""] * len(stored.players))
    if player_ids:
        player_ids[seat] = holder.player_id
    if not holder.keeps_wins:
        stored.earlier_wins[seat] = 0


def _timeouts_to_resign(stored: stored_pb2.Setup) -> int:
    return stored.resign_after_timeouts or 3


def _shown_to_all(game_id: str, stored: stored_pb2.Setup) -> pb.Game:
    game = pb.Game(
        game_id=game_id, rules=stored.rules, dealer=stored.dealer, deal_kind=stored.deal_kind
    )
    game.table_id, game.number = split_game_id(game_id)
    if stored.deal_kind == pb.DEAL_KIND_SHUFFLED:
        game.commitment = commitment(stored.seed)
    if stored.turn_timeout:
        game.turn_timeout.FromMicroseconds(stored.turn_timeout)
        game.resign_after_timeouts = _timeouts_to_resign(stored)
    if stored.time_bank:
        game.time_bank.FromMicroseconds(stored.time_bank)
    if stored.HasField("show_up_timeout"):
        game.show_up_timeout.FromMicroseconds(stored.show_up_timeout)
    game.next_game_policy = stored.next_game_policy
    if stored.bot_pace:
        game.bot_pace.FromMicroseconds(stored.bot_pace)
    return game
