"""The API key: who may create games, and who may see them all."""

import hmac

from kosyak.internal.errors import BadToken
from kosyak_service._settings import Settings
from kosyak_service._table.keys import Credential, digest_of


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys = [digest_of(key) for key in settings.read_api_keys()]
        self._allow_anonymous = settings.allow_anonymous

    def identify(self, token: str) -> Credential:
        digest = digest_of(token)
        is_api_key = any([hmac.compare_digest(key, digest) for key in self._keys])  # noqa: C419 (no early exit)
        return Credential(digest, is_api_key, is_missing=not token)

    def require_may_create(self, caller: Credential) -> None:
        if not self._allow_anonymous:
            self._require_key(caller)

    def require_may_see_all(self, caller: Credential) -> None:
        if self._allow_anonymous and not self._keys:
            raise BadToken(
                "listing and results take an API key, and this server has none: "
                "it runs with --allow-anonymous"
            )
        self._require_key(caller)

    def _require_key(self, caller: Credential) -> None:
        """With no key and no --allow-anonymous, the server listens on loopback alone."""
        if self._keys and not caller.is_api_key:
            problem = "needs the API key" if caller.is_missing else "came with a wrong API key"
            raise BadToken(f"this call {problem}: send `authorization: Bearer <API key>`")
