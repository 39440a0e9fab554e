"""Reads a move as a person types it, in English or Russian."""

import re
import unicodedata
from collections.abc import Iterable

from kosyak.engine import JOKER, PASS, RANKS, Card, Move, Rank, Suit, View
from kosyak_cli.table.cards import face, faces

# Latin T is the ten, Cyrillic Т the ace (туз). Cyrillic А looks just like the ace's A, and
# С and Н like the C of clubs and the H of hearts.
_RANK_WORDS = {
    Rank.TEN: "t ten",
    Rank.JACK: "jack в валет",
    Rank.QUEEN: "queen д дама",
    Rank.KING: "king к король",
    Rank.ACE: "ace т туз а",
}
_SUIT_WORDS = {
    Suit.CLUBS: "c с ♣ ♧ club clubs т треф трефы к крести крестей",
    Suit.DIAMONDS: "d ♦ ♢ diamond diamonds б буби бубен бубей бубны",
    Suit.HEARTS: "h н ♥ ♡ ❤ heart hearts ч черви червей червы",
    Suit.SPADES: "s ♠ ♤ spade spades п пик пики",
}
_RANKS = {w: rank for rank in RANKS for w in f"{rank} {_RANK_WORDS.get(rank, '')}".lower().split()}
_SUITS = {word: suit for suit, words in _SUIT_WORDS.items() for word in words.split()}
_PASS_WORDS = {"pass", "p", "take", "пас", "п", "беру"}

# A word may mix the two alphabets unnoticed. Т is left out, since it means something else than T.
_CYRILLIC, _LATIN = "аеорскн", "aeopckh"
_READINGS = [{}, str.maketrans(_CYRILLIC, _LATIN), str.maketrans(_LATIN, _CYRILLIC)]

_RANK = f"(?P<rank>{'|'.join(_RANKS)})"
_PLAIN = re.compile(f"{_RANK} ?(?:of )?(?P<suit>{'|'.join(_SUITS)})?")
_WILD = re.compile(rf"(?:joker|jo|\*|джокер|дж) ?(?:=|as|как)? ?{_RANK}?")


class Hint(Exception):
    """What was typed is no legal move. The message says what would be."""


def normalised(typed: str) -> str:
    # U+FE0F comes with a suit from an emoji keyboard, U+FEFF with a file from Windows.
    text = re.sub("[\ufe0e\ufe0f\ufeff]", "", unicodedata.normalize("NFKC", typed))
    return " ".join(text.lower().split())


def read_move(typed: str, view: View) -> Move:
    """One of the view's legal moves, or a `Hint`. It never guesses between different plays."""
    text = normalised(typed)
    if not text:
        if forced := only_move(view):
            return forced
        raise Hint(choices(view))
    move = _meant(text, view)
    if move in view.legal_moves:
        return move
    if move.is_pass:
        fault = "You can follow, so you must." if view.pile else "A leader cannot pass."
    elif move.card not in view.hand:
        fault = f"You hold no {face(move.card or move)}."
    else:
        fault = f"{face(move)} does not follow {face(view.pile[-1])}."
    raise Hint(f"{fault} {choices(view)}")


def only_move(view: View) -> Move | None:
    """The move, if there is just one apart from suits, which never matter."""
    different = {(move.rank, move.is_joker) for move in view.legal_moves}
    return view.legal_moves[0] if len(different) == 1 else None


def choices(view: View) -> str:
    if view.legal_moves == (PASS,):
        return "Nothing follows: pass, and take the pile."
    if not view.pile:
        return "Lead any card" + ("; a joker needs a rank: joker 8." if JOKER in view.hand else ".")
    plain = [move for move in view.legal_moves if move.card and not move.is_joker]
    wild = [f"joker {move.rank}" for move in view.legal_moves if move.is_joker]
    options = [faces(plain).plain] if plain else []
    options += ["a joker with any rank"] if len(wild) == len(RANKS) else wild
    options += ["pass"] if PASS in view.legal_moves else []
    return f"You can play {_either(options)}."


def _meant(text: str, view: View) -> Move:
    readings = (text.translate(reading) for reading in _READINGS)
    text = next((each for each in readings if _is_a_move(each)), text)
    if text in _PASS_WORDS:
        return PASS
    if wild := _WILD.fullmatch(text):
        if JOKER not in view.hand:
            raise Hint(f"You hold no joker. {choices(view)}")
        if not wild["rank"]:
            some = [f"joker {move.rank}" for move in view.legal_moves if move.is_joker][:2]
            raise Hint(f"Give the joker a rank, such as {_either(some)}.")
        return Move(f"JOKER={_RANKS[wild['rank']]}")
    plain = _PLAIN.fullmatch(text)
    if plain is None:
        raise Hint(f'"{text:.30}" is not a card: type one like 7h, 10 or q, or help.')
    rank = _RANKS[plain["rank"]]
    if plain["suit"]:
        return Move(f"{rank}{_SUITS[plain['suit']]}")
    held: Card | None = next((card for card in view.hand if card.rank is rank), None)
    if held is None:
        raise Hint(f"You hold no {rank}. {choices(view)}")
    return Move(held)


def _is_a_move(text: str) -> bool:
    return text in _PASS_WORDS or bool(_WILD.fullmatch(text) or _PLAIN.fullmatch(text))


def _either(options: Iterable[str]) -> str:
    *others, last = options
    return f"{', '.join(others)} or {last}" if others else last
