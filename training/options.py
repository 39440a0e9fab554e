"""The rule options that the simulator plays and the network is shown."""

from kosyak.engine import Rules
from kosyak.internal.options import options_of

KNOWN_OPTIONS = {"joker_optional", "joker_any_rank", "deadlock_circles", "turn_limit"}


def require_every_option(rules: type = Rules) -> None:
    """`strong` plays under every option, so new weights must not be blind to one."""
    if unknown := sorted(options_of(rules).keys() - KNOWN_OPTIONS):
        raise SystemExit(f"The simulator does not know the rule option {', '.join(unknown)}.")
