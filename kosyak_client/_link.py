"""A role at a table as one string, to hand to another process or person."""

import re
from dataclasses import dataclass, field
from typing import Literal, cast
from urllib.parse import quote, unquote

RoleName = Literal["seat", "spectator", "host", "invitation"]
"""The role that a link is for."""

_LINK = re.compile(r"kosyak(\+tls)?://([^/\s]+)/(seat|spectator|host|invitation)/([^/#\s]+)#(\S+)")


@dataclass(frozen=True, kw_only=True)
class Link:
    """The parts of a link such as `kosyak://HOST:PORT/seat/GAME#TOKEN`. `str()` joins them again.

    Whoever has a link has its role, so keep it secret.
    """

    address: str
    tls: bool
    role: RoleName
    game_id: str
    token: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Link":
        """Splits a link into its parts. Raises `ValueError` if it is not a whole link."""
        if not (match := _LINK.fullmatch(text.strip())):
            # Not quoted, since even a damaged link may hold a token.
            raise ValueError(
                "that is not a whole Kosyak link: one looks like kosyak://HOST:PORT/seat/GAME#TOKEN"
            )
        tls, address, role, game_id, token = match.groups()
        return cls(
            address=unquote(address),
            tls=bool(tls),
            role=cast(RoleName, role),
            game_id=game_id,
            token=token,
        )

    def __str__(self) -> str:
        scheme, address = "kosyak+tls" if self.tls else "kosyak", quote(self.address, safe=":[]")
        return f"{scheme}://{address}/{self.role}/{self.game_id}#{self.token}"
