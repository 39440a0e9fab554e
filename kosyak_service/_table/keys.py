"""Tokens and what they allow.

A token is a keyed hash of a caller's secret and the table's salt. So a retry gets the same token
again, although the store holds only hashes of tokens.
"""

import hmac
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from google.protobuf.message import DecodeError

from kosyak.internal.errors import BadToken, NotAllowed
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.value import value
from kosyak_service._table.encoding import stored_pb2


@value
class Role:
    name: Literal["seat", "spectator", "host", "invitation"]
    seat: int | None = None
    first_game: int = 0
    """A seat's holder only watches the games before this one."""

    def own_seat(self) -> int | None:
        """The seat that this role sits in. An invitation names a seat, but does not hold it."""
        return self.seat if self.name == "seat" else None

    def seat_in(self, game_number: int) -> int | None:
        """The seat that it plays in that game, and whose hand it sees."""
        return self.seat if self.name == "seat" and game_number >= self.first_game else None


HOST, _SPECTATOR = Role("host"), Role("spectator")
_TOMBSTONE_BYTES = 4
# Issued tokens are remembered to recognise retries, and a ChangeSeat call takes two places.
# They are loaded with the table, so they must not grow without end.
_ISSUED_REMEMBERED = 1000


@value
class Credential:
    """What a caller presented."""

    digest: bytes
    is_api_key: bool = False
    is_missing: bool = False
    player_id: str | None = None
    """Whom an API key acts for. Such a caller has none of the key's own rights."""
    key: bytes = b""
    """The digest of the API key that it is, begins with, or was signed with."""
    expires_at: int = 0
    """Set only for a token from IssueToken. Such a token with no `player_id` is a reader's."""
    revocation: tuple[bytes, int] | None = None
    """For a player's token: a hash of the id, and the last revocation that came before it."""
    address: Callable[[], str] = str
    is_proxied: bool = False


def digest_of(token: str) -> bytes:
    return sha256(token.encode(errors="replace")).digest()


@dataclass(frozen=True, slots=True, repr=False)
class Keys:
    """One table's keys."""

    encoded: bytes
    _roles: dict[bytes, Role]

    @classmethod
    def of(cls, encoded: bytes) -> "Keys":
        stored = stored_pb2.Keys.FromString(encoded)
        roles = [(stored.host, HOST), (stored.spectator, _SPECTATOR)]
        for seat, keys in enumerate(stored.seats):
            roles.append((keys.token, Role("seat", seat, keys.first_game)))
            roles.append((keys.invitation, Role("invitation", seat, keys.first_game)))
        return cls(encoded, {digest: role for digest, role in roles if digest})

    @classmethod
    def new(cls, secret: bytes, request: pb.CreateGameRequest, creator: Credential) -> "Keys":
        stored = stored_pb2.Keys(salt=secrets.token_bytes(16))
        stored.request_hash = _request_hash(secret, request)
        tokens = _first_tokens(secret, stored.salt, request.players)
        stored.host = digest_of(tokens.host_token)
        stored.spectator = digest_of(tokens.spectator_token)
        for token, invitation in zip(tokens.seat_tokens, tokens.invitations, strict=True):
            stored.seats.add(
                token=digest_of(token) if token else b"",
                invitation=digest_of(invitation) if invitation else b"",
                known_to_key=bool(token) and creator.is_api_key,
            )
        return cls.of(stored.SerializeToString())

    @staticmethod
    def tombstone(encoded: bytes) -> bytes:
        """The keys of a table whose games are all deleted: just enough to know its old tokens."""
        stored = stored_pb2.Keys()
        with suppress(DecodeError):
            stored.ParseFromString(encoded)
        stored.ClearField("salt")
        holders: list[stored_pb2.Keys | stored_pb2.SeatKeys] = [stored, *stored.seats]
        for keys in holders:
            keys.ClearField("issued")
            for field, digest in keys.ListFields():
                if isinstance(digest, bytes):
                    setattr(keys, field.name, digest[:_TOMBSTONE_BYTES])
        return stored.SerializeToString()

    def were_made_for(self, secret: bytes, request: pb.CreateGameRequest) -> bool:
        return _matches(self._stored().request_hash, _request_hash(secret, request))

    def first_tokens(self, secret: bytes, players: Sequence[pb.Player]) -> pb.CreateGameResponse:
        return _first_tokens(secret, self._stored().salt, players)

    def admit(self, credential: Credential) -> Role:
        """As `role_of`, but without finding out which seat, if any, an API key acts for."""
        return self.role_of(credential) if credential.player_id is None else Role("seat")

    def role_of(self, credential: Credential) -> Role:
        """Not for a caller who acts by a player's id: see `Table.role_of`."""
        if credential.is_api_key:
            return HOST
        if credential.expires_at:
            return _SPECTATOR
        if credential.is_missing:
            raise BadToken("no token was sent: send `authorization: Bearer <token>`")
        # The time of a lookup can tell only of a token's hash, which is of no use to a guesser.
        digest = credential.digest
        if role := self._roles.get(digest) or self._roles.get(digest[:_TOMBSTONE_BYTES]):
            return role
        raise BadToken(
            "this token is not good at this table: it may be another table's, "
            "one that the host replaced, or an invitation that was already used"
        )

    def role_for_key(self, seat: int) -> Role:
        keys = self.of_seat(seat)
        if not keys.known_to_key:
            raise NotAllowed(
                "this seat was not assigned with the API key, so a player's id cannot use it: "
                "use the seat's own token, or call ReplaceToken for the seat with the key"
            )
        return Role("seat", seat, keys.first_game)

    def of_seat(self, seat: int) -> stored_pb2.SeatKeys:
        return self._stored().seats[seat]

    def is_host(self, credential: Credential) -> bool:
        return credential.is_api_key or _matches(self._stored().host, credential.digest)

    def derive(self, secret: bytes, purpose: bytes) -> str:
        """A token that does nothing until it is given to a seat."""
        return _token(secret, self._stored().salt, purpose)

    def seat_issued(self, token: str) -> int | None:
        """The seat that `with_seat` has noted this token for."""
        wanted = digest_of(token)
        for seat, keys in enumerate(self._stored().seats):
            if any(hmac.compare_digest(wanted, digest) for digest in keys.issued):
                return seat
        return None

    def with_seat(
        self,
        seat: int,
        *,
        token: str = "",
        invitation: str = "",
        known_to_key: bool = False,
        first_game: int | None = None,
        issued: Sequence[str] = (),
    ) -> "Keys":
        """The seat's earlier token and invitation stop working."""
        stored = self._stored()
        keys = stored.seats[seat]
        keys.token, keys.invitation = (digest_of(t) if t else b"" for t in (token, invitation))
        keys.known_to_key = known_to_key and bool(token)
        keys.first_game = keys.first_game if first_game is None else first_game
        keys.issued.extend(map(digest_of, issued))
        del keys.issued[:-_ISSUED_REMEMBERED]
        return Keys.of(stored.SerializeToString())

    def has_shared(self, token: str) -> bool:
        """Whether `with_shared` has noted this token."""
        wanted = digest_of(token)
        return any(hmac.compare_digest(wanted, digest) for digest in self._stored().issued)

    def with_shared(self, token: str, *, is_for_host: bool) -> "Keys":
        """With a new token for the host, or else for the spectators."""
        stored = self._stored()
        setattr(stored, "host" if is_for_host else "spectator", digest_of(token))
        stored.issued.append(digest_of(token))
        del stored.issued[:-_ISSUED_REMEMBERED]
        return Keys.of(stored.SerializeToString())

    def _stored(self) -> stored_pb2.Keys:
        return stored_pb2.Keys.FromString(self.encoded)


def _matches(stored: bytes, digest: bytes) -> bool:
    """Compares only as much as is stored, since a tombstone keeps only the start of a hash."""
    return bool(stored) and hmac.compare_digest(stored, digest[: len(stored)])


def _token(secret: bytes, salt: bytes, purpose: bytes) -> str:
    # The prefix keeps a token from looking like a flag, and lets secret scanners find it.
    return "kt_" + urlsafe_b64encode(hmac.digest(secret, salt + purpose, "sha256")[:24]).decode()


def _first_tokens(
    secret: bytes, salt: bytes, players: Sequence[pb.Player]
) -> pb.CreateGameResponse:
    tokens = pb.CreateGameResponse(
        host_token=_token(secret, salt, b"host"), spectator_token=_token(secret, salt, b"spectator")
    )
    for seat, player in enumerate(players):
        token = "" if player.bot else _token(secret, salt, b"first %d" % seat)
        tokens.seat_tokens.append("" if player.open else token)
        tokens.invitations.append(token if player.open else "")
    return tokens


def _request_hash(secret: bytes, request: pb.CreateGameRequest) -> bytes:
    essence = pb.CreateGameRequest()
    essence.CopyFrom(request)
    essence.ClearField("idempotency_secret")
    # Protobuf promises no order for a map from one version to the next.
    labels = sorted(essence.host_data.labels.items())
    essence.host_data.ClearField("labels")
    parts = [pb.HostData(labels={key: value}).SerializeToString() for key, value in labels]
    return hmac.digest(secret, b"".join([essence.SerializeToString(), *parts]), "sha256")
