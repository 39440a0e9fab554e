"""Plays bots against each other, and scores them. `kosyak arena` is its public face."""
