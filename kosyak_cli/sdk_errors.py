"""What the SDK raises, as one line for a person."""

from collections.abc import Iterator
from contextlib import contextmanager

from kosyak.internal.terminal import Failure
from kosyak_client import KosyakError


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except KosyakError as error:
        raise Failure(f"{error} ({error.reason})") from None
    except UnicodeError:
        raise Failure("an argument is not valid text: check the terminal's encoding") from None
    except ValueError as error:  # A damaged link, or one for another role.
        raise Failure(str(error)) from None
