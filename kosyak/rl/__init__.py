"""Kosyak as a PettingZoo and as a Gymnasium environment. It needs the `rl` extra."""

try:
    from kosyak.rl._gymnasium import Against
    from kosyak.rl._pettingzoo import env
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f'{error}: install the extra, "kosyak[rl]"') from None
from kosyak.rl._observation import observe, to_action, to_move

__all__ = ["Against", "env", "observe", "to_action", "to_move"]
