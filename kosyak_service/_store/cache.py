"""The tables most recently changed or loaded. Losing one costs only a load."""

from collections import OrderedDict

from kosyak_service._table.table import Table

# Enough for last retries and NextGame, without ended games crowding out live ones.
_FINISHED_TABLES = 256


class TableCache:
    def __init__(self, live_tables: int) -> None:
        self._most_live = live_tables
        self._live: OrderedDict[str, Table] = OrderedDict()
        self._finished: OrderedDict[str, Table] = OrderedDict()

    def get(self, table_id: str) -> Table | None:
        return self._live.get(table_id) or self._finished.get(table_id)

    def put(self, table: Table) -> None:
        self.drop(table.id)
        shelf, most = (
            (self._live, self._most_live) if table.is_live else (self._finished, _FINISHED_TABLES)
        )
        shelf[table.id] = table
        if len(shelf) > most:
            shelf.popitem(last=False)

    def drop(self, table_id: str) -> None:
        if self._live.pop(table_id, None) is None:
            self._finished.pop(table_id, None)
