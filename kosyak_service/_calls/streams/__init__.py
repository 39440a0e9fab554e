"""The streaming calls: a game's events, many seats on one stream, and the results feed."""
