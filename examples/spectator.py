"""Follows a game, event by event, and sees no hand.

Start `kosyak serve`, then: python examples/spectator.py [HOST:PORT]
"""

import sys

from kosyak_client import Bot, CardPlayed, Client, GameEnded, PileTaken, Spectator


def follow(link: str) -> None:
    """Needs only the link, so it could as well run in another process."""
    with Spectator.connect(link) as spectator:
        for update in spectator.updates():
            for event in update.events:
                match event.kind:
                    case CardPlayed(seat, move):
                        print(f"{event.turn}: seat {seat} plays {move}")
                    case PileTaken(seat, cards):
                        print(f"{event.turn}: kosyak! Seat {seat} takes {' '.join(cards)}")
                    case GameEnded(result):
                        print(f"{result.reason}, won by {list(result.winners)}")


if __name__ == "__main__":
    with Client(*sys.argv[1:]) as client:
        table = client.create_game([Bot("greedy"), Bot("random")], bot_pace=0.02)
        follow(table.spectator().link)
