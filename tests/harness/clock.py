"""The clock of `running_server`, but standing still, so that tests can name exact times."""

from kosyak_service._base.clock import SECOND
from kosyak_service._process.skipping_clock import SkippingClock


class ManualClock(SkippingClock):
    def __init__(self, seconds=1_800_000_000):
        self._ticks = round(seconds * SECOND)
        super().__init__()

    def ticks(self):
        return self._ticks

    unskipped_now = ticks

    def set(self, reading, asked_at):
        return 0

    def stall(self, seconds):
        """Time passes in which no server runs, as in an outage or a freeze."""
        self._ticks += round(seconds * SECOND)
        self.skip(0)
