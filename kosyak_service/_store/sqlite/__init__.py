"""The store on SQLite, for one server."""
