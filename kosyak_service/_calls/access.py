"""The API key: who may create games, and who may see them all."""

import hmac
from collections.abc import Callable
from urllib.parse import unquote

from kosyak.internal.errors import BadToken, NotAllowed
from kosyak_service._settings import Settings
from kosyak_service._table.keys import Credential, digest_of


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys = [digest_of(key) for key in settings.read_api_keys()]
        self._allow_anonymous = settings.allow_anonymous

    def identify(self, token: str, address: Callable[[], str] = str) -> Credential:
        digest = digest_of(token)
        if self._is_key(digest):
            return Credential(digest, is_api_key=True, is_missing=False)
        key, slash, player_id = token.rpartition("/")
        if slash and self._is_key(digest_of(key)):
            # Bytes that are not UTF-8 become a text that no player id can be.
            return Credential(digest, False, False, unquote(player_id, errors="surrogateescape"))
        return Credential(digest, is_api_key=False, is_missing=not token, address=address)

    def is_trusted(self, caller: Credential) -> bool:
        """True of the key's holder, and of anyone on a loopback server that has no key."""
        return caller.is_api_key or not (self._keys or self._allow_anonymous)

    def require_may_create(self, caller: Credential) -> None:
        if not self._allow_anonymous or caller.player_id is not None:
            self._require_key(caller)

    def require_may_see_all(self, caller: Credential) -> None:
        if self._allow_anonymous and not self._keys:
            raise BadToken(
                "this call takes an API key, and this server has none: "
                "it runs with --allow-anonymous"
            )
        self._require_key(caller)

    def _require_key(self, caller: Credential) -> None:
        """With no key and no --allow-anonymous, the server listens on loopback alone."""
        if caller.player_id is not None:
            raise NotAllowed("this call takes the API key alone, with no player id after it")
        if self._keys and not caller.is_api_key:
            problem = "needs the API key" if caller.is_missing else "came with a wrong API key"
            raise BadToken(f"this call {problem}: send `authorization: Bearer <API key>`")

    def _is_key(self, digest: bytes) -> bool:
        return any([hmac.compare_digest(key, digest) for key in self._keys])  # noqa: C419 (no early exit)
