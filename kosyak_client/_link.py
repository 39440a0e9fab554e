"""A role at a table as one string, to hand to another process or person."""

import re
from dataclasses import dataclass, field
from typing import Literal, cast
from urllib.parse import quote, unquote

RoleName = Literal["seat", "spectator", "host", "invitation"]
"""The role that a link is for."""

_ROLE = "(seat|spectator|host|invitation)"
_TOKEN = r"kt_[\w-]{32}"
_OWN = re.compile(rf"kosyak(\+tls)?://([^/\s]+)/{_ROLE}/([^/#\s]+)#([!-~]+)")
_BROWSERS = re.compile(
    rf"\W*(http(s?)://([^\s#?/]+)[^\s#?]*)[^\s#]*#{_ROLE}/([\w-]+)/({_TOKEN})(?:/({_TOKEN}))?"
)


@dataclass(frozen=True, kw_only=True)
class Link:
    """The parts of a link such as `kosyak://HOST:PORT/seat/GAME#TOKEN`. `str()` joins them again.

    A link from the browser, such as `https://HOST/#seat/GAME/TOKEN`, has the same parts and more.
    Whoever has a link has its role, so keep it secret.
    """

    address: str
    tls: bool
    role: RoleName
    game_id: str
    token: str = field(repr=False)
    page: str | None = None
    """The browser table's address, in a link from there."""
    host_token: str | None = field(default=None, repr=False)
    """In the browser's link of a player who is also the table's host."""

    @classmethod
    def parse(cls, text: str) -> "Link":
        """Splits a link into its parts. Raises `ValueError` if it is not a whole link."""
        page = host_token = None
        if match := _OWN.fullmatch(text.strip()):
            tls, address, role, game_id, token = match.groups()
        # Like the page, it forgives a messenger for escaping the # and for what it adds at the end.
        elif match := _BROWSERS.match(re.sub("(?i)%2F", "/", text.replace("%23", "#"))):
            page, tls, address, role, game_id, token, host_token = match.groups()
        elif "#table/" in text:
            raise ValueError(
                "that address works only in your own browser: "
                "copy the link under Menu, Continue elsewhere"
            )
        else:
            # Not quoted, since even a damaged link may hold a token.
            raise ValueError("that is not a whole Kosyak link: copy it again, and put it in quotes")
        return cls(
            address=unquote(address),
            tls=bool(tls),
            role=cast(RoleName, role),
            game_id=game_id,
            token=token,
            page=page,
            host_token=None if role == "host" else host_token,
        )

    def __str__(self) -> str:
        if self.page:
            parts = filter(None, (self.role, self.game_id, self.token, self.host_token))
            return f"{self.page}#{'/'.join(parts)}"
        scheme, address = "kosyak+tls" if self.tls else "kosyak", quote(self.address, safe=":[]")
        return f"{scheme}://{address}/{self.role}/{self.game_id}#{self.token}"
