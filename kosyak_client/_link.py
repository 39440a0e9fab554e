"""A role at a table as one string, to hand to another process or person."""

import re
from dataclasses import dataclass, field
from typing import Literal, cast
from urllib.parse import quote, unquote

Role = Literal["seat", "spectator", "host", "invitation"]

_LINK = re.compile(r"kosyak(\+tls)?://([^/\s]+)/(seat|spectator|host|invitation)/([^/#\s]+)#(\S+)")


@dataclass(frozen=True, kw_only=True)
class Link:
    """`kosyak://HOST:PORT/seat/GAME#TOKEN`. Whoever has the string has the role: keep it secret."""

    address: str
    tls: bool
    role: Role
    game_id: str
    token: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Link":
        if not (match := _LINK.fullmatch(text.strip())):
            # Not quoted, since even a damaged link may hold a token.
            raise ValueError(
                "that is not a whole Kosyak link: one looks like kosyak://HOST:PORT/seat/GAME#TOKEN"
            )
        tls, address, role, game_id, token = match.groups()
        return cls(
            address=unquote(address),
            tls=bool(tls),
            role=cast(Role, role),
            game_id=game_id,
            token=token,
        )

    def __str__(self) -> str:
        scheme, address = "kosyak+tls" if self.tls else "kosyak", quote(self.address, safe=":[]")
        return f"{scheme}://{address}/{self.role}/{self.game_id}#{self.token}"
