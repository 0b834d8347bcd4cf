"""`overflight inspect`."""

from overflight.errors import UsageError


def inspect() -> None:
    raise UsageError("this command is not built yet")
