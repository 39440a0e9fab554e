"""Brings the live games up to date.

Their times move to uptime, where each writer log had a clock of its own. The seat that dealt a
game becomes the first of those that asked for it.
"""

from contextlib import suppress

from google.protobuf.message import DecodeError

from kosyak_service._store.database import ForEach, Script
from kosyak_service._table.encoding import stored_pb2

_TABLES_A_PAGE = 500
# Each clock stands where its last heartbeat left it. Uptime goes on from the latest heartbeat.
_OFFSETS = "SELECT lane, (SELECT beat_at FROM kosyak_uptime) - clock FROM kosyak_lanes"
# Adding 0 keeps the planner on the index of ids.
_LIVE_TABLES = """SELECT id, present, due_at, game_id,
        (SELECT setup FROM kosyak_games WHERE id = t.game_id) FROM kosyak_tables t
    WHERE id > $1 AND active_at + 0 IS NOT NULL ORDER BY id LIMIT $2"""
_SET_TIMES = "UPDATE kosyak_tables SET present = $2, due_at = $3, active_at = $4 WHERE id = $1"
_SET_SETUP = "UPDATE kosyak_games SET setup = $2 WHERE id = $1"


def fill_in() -> Script[None]:
    offsets, after = dict((yield _OFFSETS, ())), ""
    while tables := (yield _LIVE_TABLES, (after, _TABLES_A_PAGE)):
        edited, setups = [], []
        for table_id, encoded, due_at, game_id, encoded_setup in tables:
            # A damaged table stays as it is, and must not stop the others.
            with suppress(DecodeError):
                present = stored_pb2.Present.FromString(encoded or b"")
                offset = offsets.get(present.format_3_clock) or 0
                present.active_at = present.began_at = present.active_at + offset
                if present.HasField("deadline"):
                    present.deadline += offset
                due_at = None if due_at is None else due_at + offset
                edited.append((table_id, present.SerializeToString(), due_at, present.active_at))
                setup = stored_pb2.Setup.FromString(encoded_setup or b"")
                if setup.HasField("format_3_dealt_by"):
                    setup.asked_by.append(setup.format_3_dealt_by)
                    setups.append((game_id, setup.SerializeToString()))
        yield ForEach(_SET_TIMES, edited)
        yield ForEach(_SET_SETUP, setups)
        after = tables[-1][0]
