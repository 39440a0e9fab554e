"""The operator's subcommands, for the `kosyak` command to mount. They are not a Python API."""

from kosyak_service.commands._backup import backup, restore
from kosyak_service.commands._health import health
from kosyak_service.commands._serve import serve

__all__ = ["backup", "health", "restore", "serve"]
