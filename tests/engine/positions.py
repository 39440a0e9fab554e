from kosyak.engine import Deal, Game, Rules


def played(hands, moves="", **rules):
    """The game after some moves. Hands are split by "/", and seat 0 leads."""
    hands = hands.split("/")
    game = Game.start(Deal(hands, dealer=len(hands) - 1), Rules(**rules))
    for move in moves.split():
        game = game.play(move)
    return game
