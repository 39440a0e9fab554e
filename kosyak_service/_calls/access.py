"""The API key, and the tokens that it signs: who may create games, and who may see them all."""

import asyncio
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
from kosyak_service._store.heartbeat import MISSED_AFTER, Heartbeat
from kosyak_service._store.revocations import Revocations
from kosyak_service._table.keys import Credential, digest_of
from kosyak_service._table.setup import tag_of

_DAY = 86_400 * SECOND
# A revocation outlasts every token that it revokes. The day is for clocks that differ.
_REVOCATION_KEPT = requests.LONGEST_LIFETIME + _DAY
# A token from IssueToken has its expiry, the time of its player's last revocation if any, the
# player's id in hex if any, and a signature.
_ISSUED = re.compile(
    r"(ki_([0-9]{1,19})(?:-([0-9]{1,19}))?_((?:[0-9a-f]{2}){0,1024})_)([\w-]{32})", re.ASCII
)


class Sight(NamedTuple):
    """How much a caller sees of the store's games."""

    player_id: str = ""
    """The caller sees only this player's games, or everyone's if it is empty."""
    has_names: bool = True
    has_host_data: bool = True

    def of(self, game: pb.GameSummary) -> pb.GameSummary:
        """Removes from a whole summary what the caller may not see, and names their seat."""
        if self.player_id and (ids := game.host_data.player_ids[:]).count(self.player_id) == 1:
            game.viewer_seat = ids.index(self.player_id)
        if not self.has_host_data:
            game.ClearField("host_data")
        if not self.has_names:
            for player in game.players:
                player.ClearField("name")
        return game


class Access:
    def __init__(
        self, settings: Settings, revocations: Revocations, heartbeat: Heartbeat, clock: Clock
    ) -> None:
        self._revocations, self._heartbeat = revocations, heartbeat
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
            claim, expires_at, revoked_at, holder, signature = issued.groups()
            for signer in self._keys:
                if hmac.compare_digest(signature, _signature(signer, claim)):
                    player = bytes.fromhex(holder).decode() or None
                    return Credential(
                        digest,
                        player_id=player,
                        key=signer,
                        expires_at=int(expires_at),
                        revocation=(_tag(player), int(revoked_at or 0)) if player else None,
                    )
        return Credential(digest, is_missing=not token, address=address, is_proxied=is_proxied)

    async def issue_token(self, request: pb.IssueTokenRequest, caller: Credential) -> bytes:
        if not (request.player_id or request.reader):
            raise InvalidRequest("give either a player_id that is not empty, or reader: true")
        requests.check_player_id("player_id", request.player_id)
        ttl = requests.lifetime_of(request.ttl) if request.HasField("ttl") else _DAY
        self.require_key(caller)
        expires_at = self._clock.now() + ttl
        await self._heartbeat.catch_up()
        revoked_at = self._revocations.time_of(_tag(request.player_id))
        times = f"{expires_at}-{revoked_at}" if revoked_at else expires_at
        claim = f"ki_{times}_{request.player_id.encode().hex()}_"
        reply = pb.IssueTokenResponse(token=claim + _signature(caller.key, claim))
        reply.expire_time.FromMicroseconds(expires_at)
        return reply.SerializeToString()

    async def revoke(self, player_id: str) -> None:
        """Returns once no server takes the player's earlier tokens."""
        now = self._clock.now()
        await self._revocations.add(_tag(player_id), now, drop_before=now - _REVOCATION_KEPT)
        await self._heartbeat.beat()
        if len(self._heartbeat.servers) > 1:
            # By then each replica has had a heartbeat, or must have one before it takes a token.
            await asyncio.sleep(MISSED_AFTER / SECOND)

    async def catch_up(self, caller: Credential) -> None:
        """Comes before the first check of a token, which may have been revoked elsewhere."""
        if caller.revocation:
            await self._heartbeat.catch_up()

    def has_lapsed(self, caller: Credential) -> bool:
        """True once it has expired, it has been revoked, or its key is off the server."""
        if caller.expires_at and caller.expires_at <= self._clock.now():
            return True
        if caller.revocation:
            player, last_known = caller.revocation
            # The replica that issued the token may not have known of so old a revocation.
            too_old = caller.expires_at - _REVOCATION_KEPT
            if self._revocations.time_of(player) > max(last_known, too_old):
                return True
        return bool(caller.key) and caller.key not in self._keys

    def require_current(self, caller: Credential) -> None:
        if self.has_lapsed(caller):
            raise BadToken(
                "this token has expired or was revoked, or its API key was withdrawn: get a new one"
            )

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
            if self._keys and not (caller.key or caller.is_missing):
                raise BadToken(
                    "this call takes the API key or a token from IssueToken, and this is neither: "
                    "it may be cut short, from another server, or the token of one table"
                )
            self.require_key(caller)
        self.require_current(caller)
        # A caller with no key may be a stranger, behind a proxy that adds no header.
        return Sight(has_names=caller.is_api_key, has_host_data=caller.is_api_key)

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
            raise BadToken(
                f"this call {problem}: send `authorization: Bearer <API key>`, "
                "or set KOSYAK_API_KEY for the kosyak command"
            )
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


def _tag(player_id: str) -> bytes:
    return tag_of("revoked", player_id)


def _signature(key: bytes, claim: str) -> str:
    return urlsafe_b64encode(hmac.digest(key, claim.encode(), "sha256")[:24]).decode()


def own_filter(sight: Sight, request: pb.ListGamesRequest | pb.PollWaitingGamesRequest) -> str:
    """The player id to filter by. A filter on labels would tell a player what the labels are."""
    if sight.player_id and (request.labels or request.player_id not in ("", sight.player_id)):
        raise NotAllowed("a player's token finds only that player's games, and not by labels")
    return sight.player_id or request.player_id
