"""When a replica must suspect that it has missed another's notice."""

from kosyak_service._store.lanes import LaneRow
from kosyak_service._store.notices import Notices


def lane_at(run, position):
    return [LaneRow(0, run, position, server=1, live_games=0, alive_at=0)]


def test_only_a_gap_in_the_notices_is_a_miss():
    sender, notices = Notices(), Notices()
    notices.has_missed_any(lane_at(7, 0))
    notices.hear([sender.stretch(7, 0, 2), sender.stretch(7, 2, 5)])
    assert not notices.has_missed_any(lane_at(7, 4))
    assert not notices.has_missed_any(lane_at(7, 5))
    notices.hear([sender.stretch(7, 6, 8)])
    assert notices.has_missed_any(lane_at(7, 8))


def test_notices_from_lost_time_vouch_for_no_later_change():
    notices = Notices()
    notices.hear([Notices().stretch(7, 0, 100)])
    notices.has_missed_any(lane_at(7, 100))
    assert notices.has_missed_any(lane_at(8, 50))
    assert notices.has_missed_any(lane_at(8, 51))
