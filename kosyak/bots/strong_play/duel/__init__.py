"""Two players who know both hands: the moves, a value for any position, and the search."""
