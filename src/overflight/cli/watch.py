"""`overflight watch`."""

from overflight.errors import UsageError


def watch() -> None:
    raise UsageError("this command is not built yet")
