import pytest

from kosyak_service._table.pauses import Pauses

S = 1_000_000


@pytest.mark.parametrize(
    ("pauses", "allowed", "deadline"),
    [
        ([], 60, 160),
        ([(0, 99)], 60, 160),
        ([(90, 110)], 60, 170),
        ([(110, 111)], 86_400, 86_501),
        ([(110, 120), (115, 130), (170, 171)], 60, 181),
        ([(159, 200)], 60, 205),
        ([(101, 200)], 2, 202),
        ([(n, n + 1) for n in range(104, 5000, 5)], 30, 151),
        ([(160, 200)], 60, 160),
    ],
)
def test_a_clock_started_at_100_leaves_out_pauses(pauses, allowed, deadline):
    known = Pauses().including((began * S, ended * S) for began, ended in reversed(pauses))
    assert known.deadline(100 * S, allowed * S) == deadline * S
