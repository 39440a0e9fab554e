"""Runs each bot as it would run alone, in a process of its own."""
