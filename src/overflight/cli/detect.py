"""`overflight detect`."""

from overflight.errors import UsageError


def detect() -> None:
    raise UsageError("this command is not built yet")
