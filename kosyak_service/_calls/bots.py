"""ListBots."""

from collections.abc import Iterable

from kosyak.bots import BUILT_IN
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.keys import Credential


class BotCalls:
    def __init__(self, names: Iterable[str]) -> None:
        bots = [pb.BotInfo(name=name, built_in=name in BUILT_IN) for name in names]
        self._reply = pb.ListBotsResponse(bots=bots).SerializeToString()

    async def list_bots(self, request: pb.ListBotsRequest, caller: Credential) -> bytes:
        return self._reply
