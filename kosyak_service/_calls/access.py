"""The API key, and the tokens that it signs: who may create games, and who may see them all."""

import hmac
import re
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import unquote

from kosyak.internal.errors import BadToken, InvalidRequest, NotAllowed
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._base.settings import Settings
from kosyak_service._calls import requests
from kosyak_service._table.keys import Credential, digest_of

_DAY = 86_400 * SECOND
# A token from IssueToken: its expiry, the player's id in hex (if any), and a signature.
_ISSUED = re.compile(r"(ki_([0-9]{1,19})_((?:[0-9a-f]{2}){0,1024})_)([\w-]{32})", re.ASCII)


class Sight(NamedTuple):
    """How much a caller sees of the store's games."""

    player_id: str
    """The caller sees only this player's games, or everyone's if it is empty."""
    has_host_data: bool


class Access:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._allow_anonymous, self._clock = settings.allow_anonymous, clock
        self.use_keys(settings.read_api_keys())

    def use_keys(self, keys: Iterable[str]) -> None:
        self._keys = [digest_of(key) for key in keys]

    def identify(
        self, token: str, address: Callable[[], str] = str, is_proxied: bool = False
    ) -> Credential:
        digest = digest_of(token)
        if self._is_key(digest):
            return Credential(digest, is_api_key=True, key=digest)
        key, slash, player_id = token.rpartition("/")
        if slash and self._is_key(digest_of(key)):
            # Bytes that are not UTF-8 become a text that no player id can be.
            player_id = unquote(player_id, errors="surrogateescape")
            return Credential(digest, player_id=player_id, key=digest_of(key))
        if issued := _ISSUED.fullmatch(token):
            claim, expires_at, holder, signature = issued.groups()
            for signer in self._keys:
                if hmac.compare_digest(signature, _signature(signer, claim)):
                    player = bytes.fromhex(holder).decode() or None
                    return Credential(
                        digest, player_id=player, key=signer, expires_at=int(expires_at)
                    )
        return Credential(digest, is_missing=not token, address=address, is_proxied=is_proxied)

    async def issue_token(self, request: pb.IssueTokenRequest, caller: Credential) -> bytes:
        if not (request.player_id or request.reader):
            raise InvalidRequest("give either a player_id that is not empty, or reader: true")
        requests.check_player_id("player_id", request.player_id)
        ttl = requests.lifetime_of(request.ttl) if request.HasField("ttl") else _DAY
        self.require_key(caller)
        expires_at = self._clock.now() + ttl
        claim = f"ki_{expires_at}_{request.player_id.encode().hex()}_"
        reply = pb.IssueTokenResponse(token=claim + _signature(caller.key, claim))
        reply.expire_time.FromMicroseconds(expires_at)
        return reply.SerializeToString()

    def has_lapsed(self, caller: Credential) -> bool:
        """True once it has expired, or its key has been taken off the server."""
        if caller.expires_at and caller.expires_at <= self._clock.now():
            return True
        return bool(caller.key) and caller.key not in self._keys

    def require_current(self, caller: Credential) -> None:
        if self.has_lapsed(caller):
            raise BadToken("this token has expired, or its API key was withdrawn: get a new one")

    def is_trusted(self, caller: Credential) -> bool:
        """True of the key's holder, and of this machine's own callers on a server with no key."""
        return caller.is_api_key or not (self._keys or self._allow_anonymous or caller.is_proxied)

    def require_may_create(self, caller: Credential) -> None:
        if caller.key or not (self._allow_anonymous or self.is_trusted(caller)):
            self.require_key(caller)

    def sight_of(self, caller: Credential) -> Sight:
        """Raises unless the caller may list games."""
        if caller.expires_at:
            self.require_current(caller)
            return Sight(caller.player_id or "", has_host_data=caller.player_id is None)
        if not self.is_trusted(caller):
            self.require_key(caller)
        self.require_current(caller)
        return Sight("", has_host_data=caller.is_api_key)

    def require_key(self, caller: Credential) -> None:
        if caller.is_api_key:
            return
        if caller.expires_at:
            self.require_current(caller)
            raise NotAllowed("this call takes the API key, not a token from IssueToken")
        if caller.player_id is not None:
            raise NotAllowed("this call takes the API key alone, with no player id after it")
        if self._keys:
            problem = "needs the API key" if caller.is_missing else "came with a wrong API key"
            raise BadToken(f"this call {problem}: send `authorization: Bearer <API key>`")
        if caller.is_proxied and not self._allow_anonymous:
            raise BadToken(
                "this call came through a proxy, and this server has no API key: start it with "
                "KOSYAK_API_KEY, or with --allow-anonymous to let anyone create games"
            )
        raise BadToken(
            "this call takes an API key, and this server has none: start it with KOSYAK_API_KEY"
        )

    def _is_key(self, digest: bytes) -> bool:
        return any([hmac.compare_digest(key, digest) for key in self._keys])  # noqa: C419 (no early exit)


def _signature(key: bytes, claim: str) -> str:
    return urlsafe_b64encode(hmac.digest(key, claim.encode(), "sha256")[:24]).decode()


def own_filter(sight: Sight, request: pb.ListGamesRequest | pb.PollWaitingGamesRequest) -> str:
    """The player id to filter by. A filter on labels would tell a player what the labels are."""
    if sight.player_id and (request.labels or request.player_id not in ("", sight.player_id)):
        raise NotAllowed("a player's token finds only that player's games, and not by labels")
    return sight.player_id or request.player_id
