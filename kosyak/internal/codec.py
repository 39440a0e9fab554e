"""The engine's values to protobuf, and back."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache

from kosyak.engine import (
    JOKER,
    PASS,
    RANKS,
    Card,
    CardPlayed,
    EndReason,
    GameEnded,
    GameStarted,
    Happening,
    Move,
    PileDiscarded,
    PileTaken,
    Rank,
    Result,
    Rules,
    SeatResigned,
    pack,
)
from kosyak.records import DealKind, Departure, Mover
from kosyak.v1 import kosyak_pb2 as pb

DEAL_KINDS: dict[int, DealKind] = {
    pb.DEAL_KIND_SHUFFLED: "shuffled",
    pb.DEAL_KIND_SEEDED: "seeded",
    pb.DEAL_KIND_ARRANGED: "arranged",
}
MOVERS: dict[int, Mover] = {
    pb.MOVER_CLIENT: "client",
    pb.MOVER_BOT: "bot",
    pb.MOVER_CLOCK: "clock",
}
DEPARTURES: dict[int, Departure] = {
    pb.DEPARTURE_RESIGNED: "resigned",
    pb.DEPARTURE_TIMED_OUT: "timed_out",
    pb.DEPARTURE_NEVER_CAME: "never_came",
    pb.DEPARTURE_REMOVED: "removed",
}
_END_REASONS = {
    number: EndReason(name.removeprefix("END_REASON_"))
    for name, number in pb.EndReason.items()
    if number
}


def _rank_to_wire(rank: Rank | None) -> pb.Rank.ValueType:
    return pb.Rank.ValueType(int(rank or 0))


# Shared messages: protobuf copies one when it is put in a field, and nobody may change them.
WIRE_CARDS = {
    card: pb.Card(rank=_rank_to_wire(card.rank), suit=pb.Suit.ValueType(int(card.suit or 0)))
    for card in pack(2)
}
WIRE_PLAYS = {
    Move(card): pb.PlayedCard(card=message)
    for card, message in WIRE_CARDS.items()
    if not card.is_joker
} | {
    Move(f"JOKER={rank}"): pb.PlayedCard(card=WIRE_CARDS[JOKER], declared_rank=_rank_to_wire(rank))
    for rank in RANKS
}
_CARDS = {(message.rank, message.suit): card for card, message in WIRE_CARDS.items()}
_PLAYS = {(p.card.rank, p.card.suit, p.declared_rank): move for move, p in WIRE_PLAYS.items()}


def card_from_wire(card: pb.Card) -> Card:
    """Raises `KeyError` if there is no such card."""
    return _CARDS[card.rank, card.suit]


def play_from_wire(play: pb.PlayedCard | pb.PlayRequest | pb.CardPlayed) -> Move:
    """Raises `KeyError` if there is no such play."""
    card = play.card
    return _PLAYS[card.rank, card.suit, play.declared_rank]


def cards_to_wire(cards: Iterable[Card]) -> list[pb.Card]:
    return [WIRE_CARDS[card] for card in cards]


def cards_from_wire(cards: Iterable[pb.Card]) -> tuple[Card, ...]:
    """Leaves out a card that only a newer server knows."""
    return tuple([known for card in cards if (known := _CARDS.get((card.rank, card.suit)))])


def plays_from_wire(plays: Iterable[pb.PlayedCard | pb.CardPlayed]) -> tuple[Move, ...]:
    """Leaves out a play that only a newer server knows."""
    keys = [(play.card.rank, play.card.suit, play.declared_rank) for play in plays]
    return tuple(filter(None, map(_PLAYS.get, keys)))


def legal_moves_from_wire(game: pb.Game) -> tuple[Move, ...]:
    encoded = map(pb.PlayedCard.SerializeToString, game.legal_plays[:])
    plays = tuple(filter(None, map(_play_in, encoded)))
    return (*plays, PASS) if game.can_pass else plays


# The same few plays come again and again, and encoding one costs less than reading its fields.
@lru_cache(maxsize=1024)
def _play_in(encoded: bytes) -> Move | None:
    moves = plays_from_wire([pb.PlayedCard.FromString(encoded)])
    return moves[0] if moves else None


@lru_cache(maxsize=1024)
def _card_played_in(encoded: bytes) -> CardPlayed | None:
    moves = plays_from_wire([played := pb.CardPlayed.FromString(encoded)])
    return CardPlayed(played.seat, moves[0]) if moves else None


def rules_to_wire(rules: Rules) -> pb.Rules:
    return pb.Rules(**asdict(rules))


def rules_from_wire(rules: pb.Rules) -> Rules:
    # ListFields leaves out the zeros, which stand for the defaults.
    return Rules(**{field.name: value for field, value in rules.ListFields()})


def result_to_wire(result: Result) -> pb.Result:
    return pb.Result(
        reason=pb.EndReason.Value(f"END_REASON_{result.reason}"),
        winners=result.winners,
        hands=[pb.Hand(cards=cards_to_wire(hand)) for hand in result.hands],
    )


def result_from_wire(result: pb.Result) -> Result:
    return Result(
        _END_REASONS.get(result.reason, EndReason.UNKNOWN),
        tuple(result.winners),
        tuple(cards_from_wire(hand.cards) for hand in result.hands),
    )


def happening_to_wire(happening: Happening) -> pb.Event:
    """An event with only its kind set."""
    match happening:
        case CardPlayed(seat, move):
            play = WIRE_PLAYS[move]
            played = pb.CardPlayed(seat=seat, card=play.card, declared_rank=play.declared_rank)
            return pb.Event(card_played=played)
        case PileDiscarded(seat, cards):
            return pb.Event(pile_discarded=pb.PileDiscarded(seat=seat, cards=cards_to_wire(cards)))
        case PileTaken(seat, cards, rank):
            taken = pb.PileTaken(
                seat=seat, cards=cards_to_wire(cards), unfollowed_rank=_rank_to_wire(rank)
            )
            return pb.Event(pile_taken=taken)
        case GameStarted(dealer, counts):
            return pb.Event(game_started=pb.GameStarted(dealer=dealer, card_counts=counts))
        case SeatResigned(seat):
            return pb.Event(seat_resigned=pb.SeatResigned(seat=seat))
        case GameEnded(result):
            return pb.Event(game_ended=pb.GameEnded(result=result_to_wire(result)))


def happening_from_wire(event: pb.Event) -> Happening | None:
    """None for an event that the rules know nothing of, or that only a newer server knows."""
    match event.WhichOneof("kind"):
        case "card_played":
            return _card_played_in(event.card_played.SerializeToString())
        case "pile_discarded":
            discarded = event.pile_discarded
            return PileDiscarded(discarded.seat, cards_from_wire(discarded.cards[:]))
        case "pile_taken" if pb.RANK_TWO <= event.pile_taken.unfollowed_rank <= pb.RANK_ACE:
            taken = event.pile_taken
            return PileTaken(
                taken.seat, cards_from_wire(taken.cards[:]), Rank(taken.unfollowed_rank)
            )
        case "game_started":
            return GameStarted(event.game_started.dealer, tuple(event.game_started.card_counts))
        case "seat_resigned":
            return SeatResigned(event.seat_resigned.seat)
        case "game_ended":
            return GameEnded(result_from_wire(event.game_ended.result))
    return None


def move_request(game_id: str, turn: int, move: Move) -> pb.PlayRequest | pb.PassRequest:
    if move.is_pass:
        return pb.PassRequest(game_id=game_id, turn=turn)
    play = WIRE_PLAYS[move]
    return pb.PlayRequest(
        game_id=game_id, turn=turn, card=play.card, declared_rank=play.declared_rank
    )
