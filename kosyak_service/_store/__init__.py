"""Durable storage. One set of SQL runs on SQLite and on PostgreSQL."""

from kosyak_service._store.change import Change, Head
from kosyak_service._store.store import Known, ListedGame, Store, StoredTable

__all__ = ["Change", "Head", "Known", "ListedGame", "Store", "StoredTable"]
