"""Tables on disk and in memory. One set of SQL runs on SQLite and on PostgreSQL."""
