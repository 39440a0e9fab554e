"""Plays bots against each other, and scores them, for the commands and for `kosyak.arena`."""
