"""Lets go of a request as soon as it is refused."""


def drop_traceback(error: BaseException) -> None:
    """Its frames hold the request in a cycle, and the garbage collector runs too seldom."""
    error.__traceback__ = error.__cause__ = error.__context__ = None
