"""The two ways in which work waits: in fair turns, or to be done in one batch."""
